"""SPAN behind the common interface."""
