smoke: {width: 8, blocks: 1, perceptual: none, warm_start: true}
quick:
  {width: 16, blocks: 1, perceptual: vgg16, warm_start: true, sra_steps: 0.1, sra_lr: 0.1,
   train: {steps: 600, batch: 2, patch: 32, lr: 3.0e-3}}
paper: {train: {steps: 200000, batch: 4, patch: 128, lr: 1.0e-4, drops: []}}
