"""The tasks of a plan: prepare, train, predict, score and cost."""
