# Meaningful numbers from a 2-core CPU in minutes.
train: {steps: 1000, batch: 4, patch: 48, lr: 2.0e-3}
simulation: {max_side: 768, training_pairs: 80}
