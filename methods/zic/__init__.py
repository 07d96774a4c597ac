"""ZIC behind the common interface."""
