"""RLFN behind the common interface."""
