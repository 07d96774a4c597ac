# The papers' sizes, for a GPU.
train: {steps: 200000, batch: 16, patch: 48, lr: 2.0e-4}
simulation: {max_side: null, training_pairs: 400}
