"""SMFANet behind the common interface."""
