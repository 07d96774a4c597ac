smoke: {width: 16, blocks: 1, estimator_width: 4, warm_start: true, predictor_steps: 1, corrector_steps: 0.3}
quick:
  {width: 16, blocks: 2, estimator_width: 12, warm_start: true, predictor_steps: 0.8, corrector_steps: 0.1,
   train: {steps: 500, patch: 16, lr: 2.0e-3}}
paper: {train: {steps: 500000, batch: 32, patch: 64, lr: 1.0e-4, schedule: cosine, cycles: 4, min_lr: 1.0e-7}}
