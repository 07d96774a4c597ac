smoke: {width: 8, layers: 3}
quick: {width: 16, layers: 8, train: {steps: 600, patch: 16, lr: 2.0e-3}}
paper:
  train:
    {steps: 100000, batch: 128, patch: 20, lr: 0.1, optimiser: sgd, weight_decay: 1.0e-4, clip: 0.4,
     drops: [0.2, 0.4, 0.6, 0.8], drop: 0.1}
