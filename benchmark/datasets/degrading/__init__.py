"""Degradations by name, and the fixed pairs that they make."""
