smoke: {width: 16, layers: 3, warm_start: true, search: {width: 4, steps: 4}}
quick:
  {width: 48, layers: 6, max_noise: 0, warm_start: true, mild_blurs: true,
   search: {width: 16, steps: 1500, lr: 1.0e-3},
   train: {steps: 800, patch: 16, lr: 1.5e-3}}
paper: {train: {steps: 1000000, batch: 64, patch: 24, lr: 1.0e-4, beta2: 0.999, drops: [0.2, 0.4, 0.6, 0.8]}}
