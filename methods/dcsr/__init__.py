"""DCSR behind the common interface."""
