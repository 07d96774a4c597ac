"""ESRGAN behind the common interface."""
