# Proves the plumbing. Its numbers mean nothing.
train: {steps: 6, batch: 2, patch: 16, lr: 1.0e-3}
simulation: {max_side: 128, training_pairs: 5}
