smoke: {width: 8, blocks: 1, perceptual: none, warm_start: true}
quick:
  {width: 16, blocks: 1, perceptual: none, warm_start: true, mismatched: 0.5, sra_steps: 0.05, sra_lr: 0.1,
   train: {steps: 500, batch: 2, patch: 24, lr: 2.0e-3}}
# An epoch is 300 crops of each of 100 pairs. The authors halve the rate after 20, 45 and 80, and adapt for 3.
paper: {train: {steps: 750000, batch: 4, patch: 128, lr: 1.0e-4, drops: [0.2, 0.45, 0.8]}}
