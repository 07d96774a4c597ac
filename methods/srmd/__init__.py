"""SRMD behind the common interface."""
