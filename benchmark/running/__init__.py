"""From an experiment file to records."""
