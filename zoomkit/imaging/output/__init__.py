"""Writing an enlarged picture so that it shows as its original does."""
