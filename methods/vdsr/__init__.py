"""VDSR behind the common interface."""
