description: ZIC's d_k by d_x grid, on the validation scenes.
method: grid
metric: {name: validation/psnr, goal: maximize}
project: zoombench
command: ["${env}", python, -m, benchmark, trial, "${args}"]
parameters:
  method: {value: zic}
  profile: {value: quick}
  metrics: {value: "psnr,ssim"}  # the first must be the metric above
  d_x: {values: [0, 4, 8, 12, 16, 24]}
  d_k: {values: [0, 4, 8, 12, 16]}
