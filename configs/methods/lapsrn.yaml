smoke: {width: 8, depth: 1}
quick: {width: 24, depth: 4, train: {steps: 900, patch: 24, lr: 2.0e-3}}
paper:
  train: {steps: 200000, batch: 64, patch: 32, lr: 1.0e-5, optimiser: sgd, weight_decay: 1.0e-4, drops: [0.25, 0.5, 0.75]}
