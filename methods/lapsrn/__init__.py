"""LapSRN behind the common interface."""
