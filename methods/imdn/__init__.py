"""IMDN behind the common interface."""
