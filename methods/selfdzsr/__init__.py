"""SelfDZSR behind the common interface."""
