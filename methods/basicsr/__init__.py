"""Any BasicSR architecture behind the common interface."""
