smoke: {width: 8, blocks: 1, critic_width: 2, perceptual: none, warm_start: true}
quick:
  {width: 16, blocks: 1, critic_width: 8, perceptual: none, pixel_weight: 1, warm_start: true,
   adversarial_steps: 0.25, adversarial_lr: 2.0e-4, train: {steps: 400, patch: 16, lr: 3.0e-3}}
paper:
  {adversarial_steps: 0.4, train: {steps: 1000000, batch: 16, patch: 32, lr: 2.0e-4, drops: [0.125, 0.25, 0.5, 0.75]}}
