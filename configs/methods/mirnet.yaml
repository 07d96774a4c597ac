smoke: {width: 8, groups: 1, blocks: 1, warm_start: true}
quick: {width: 8, groups: 1, blocks: 1, warm_start: true, subtract_mean: true, train: {steps: 400, patch: 16, lr: 6.0e-3}}
paper:
  train:
    {steps: 700000, batch: 16, patch: 32, lr: 2.0e-4, beta2: 0.999, weight_decay: 1.0e-8,
     schedule: cosine, warmup: 0.05, min_lr: 1.0e-6}
