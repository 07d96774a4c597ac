smoke: {width: 12, blocks: 1, up_width: 4, mapping_width: 4, warm_start: true, perceptual: none}
quick:
  {width: 32, blocks: 2, up_width: 16, mapping_width: 16, isp_skip: true, perceptual: none,
   train: {steps: 500, batch: 2, patch: 32, lr: 1.0e-3}}
paper: {train: {steps: 300000, batch: 16, patch: 128, lr: 1.0e-4, beta2: 0.999, drops: [0.667, 0.833]}}
