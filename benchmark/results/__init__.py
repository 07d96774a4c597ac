"""What runs leave: manifests, kept runs, scores and their statistics."""
