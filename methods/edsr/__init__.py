"""EDSR behind the common interface."""
