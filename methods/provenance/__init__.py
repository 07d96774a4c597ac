"""Which code and files a method really uses. Nothing here imports torch."""
