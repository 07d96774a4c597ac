"""MIRNet behind the common interface."""
