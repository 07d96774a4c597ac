"""Finding, splitting and preparing pairs."""
