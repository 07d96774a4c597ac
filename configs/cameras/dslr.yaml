description: A sharp Gaussian lens and little noise. Plausible values, not measurements.
sensor:
  cfa: RGGB
  black: [512, 512, 512, 512]
  white: 16383
  white_balance: [2.2, 1, 1.5]
  matrix: [[1.75, -0.7, -0.05], [-0.2, 1.6, -0.4], [0.02, -0.52, 1.5]]
centre_blur: 0.25
corner_blur: 0.45
shot_noise: 2.0e-5
read_noise: 2.0e-4
