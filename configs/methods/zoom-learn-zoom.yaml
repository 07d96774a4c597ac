smoke: {width: 12, blocks: 1, up_width: 4, warm_start: true, margin: 0, positions: 8, perceptual: none,
        train: {lr: 1.0e-4}}
quick:
  {width: 32, blocks: 2, up_width: 16, isp_skip: true, margin: 0, positions: 16, perceptual: none, cobi_steps: 0.1,
   train: {steps: 500, batch: 2, patch: 32, lr: 1.0e-3}}
paper: {train: {steps: 100000, batch: 6, patch: 144, lr: 1.0e-4, beta2: 0.999, drops: []}}
