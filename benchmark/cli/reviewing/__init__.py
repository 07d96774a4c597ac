"""The commands by which others check a result."""
