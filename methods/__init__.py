"""The common interface, and the methods behind it."""
