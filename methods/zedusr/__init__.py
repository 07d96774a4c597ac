"""ZeDuSR behind the common interface."""
