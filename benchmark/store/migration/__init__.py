"""The one migration. No code outside this package knows an old format."""
