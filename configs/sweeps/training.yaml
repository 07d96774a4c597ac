description: A Bayesian search over ZIC's training settings, on the validation scenes.
method: bayes
metric: {name: validation/psnr, goal: maximize}
run_cap: 20
project: zoombench
command: ["${env}", python, -m, benchmark, trial, "${args}"]
parameters:
  method: {value: zic}
  profile: {value: quick}
  metrics: {value: "psnr,ssim"}  # the first must be the metric above
  train.lr: {distribution: log_uniform_values, min: 2.0e-4, max: 6.0e-3}
  train.batch: {values: [2, 4, 8]}
  train.patch: {distribution: q_uniform, min: 32, max: 64, q: 8}
  kernel_steps: {distribution: uniform, min: 0.1, max: 0.5}
