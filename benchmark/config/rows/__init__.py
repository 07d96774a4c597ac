"""The kinds of row that need more than a method and its settings."""
