"""RCAN behind the common interface."""
