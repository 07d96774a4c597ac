"""zic+ behind the common interface."""
