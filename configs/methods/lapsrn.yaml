smoke: {width: 8, depth: 1}
quick: {width: 24, depth: 4, train: {steps: 600, patch: 16, lr: 2.0e-3}}
paper:
  train:
    {steps: 100000, batch: 64, patch: 32, lr: 1.0e-5, optimiser: sgd, weight_decay: 1.0e-4,
     drops: [0.05, 0.1, 0.15, 0.2], min_lr: 1.0e-6}
