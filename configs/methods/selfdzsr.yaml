smoke: {width: 4, blocks: 1, matcher_width: 2, perceptual: none, warm_start: true}
quick:
  {width: 16, blocks: 3, matcher_width: 16, generator_steps: 0.5, perceptual: none, warm_start: true,
   train: {steps: 600, batch: 4, patch: 24, lr: 2.0e-3}}
# There are 401 epochs of 1,000 steps, and the rate is halved after 200 and after 400.
paper: {train: {steps: 401000, batch: 16, patch: 48, lr: 1.0e-4, drops: [0.498753, 0.997506]}}
