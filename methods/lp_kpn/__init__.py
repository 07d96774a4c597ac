"""LP-KPN behind the common interface."""
