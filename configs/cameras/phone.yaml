description: A soft Gaussian lens and more noise. Plausible values, not measurements.
sensor:
  cfa: BGGR
  black: [64, 64, 64, 64]
  white: 1023
  white_balance: [1.6, 1, 2.1]
  matrix: [[1.4, -0.22, -0.18], [-0.22, 1.52, -0.3], [-0.04, -0.6, 1.64]]
centre_blur: 0.7
corner_blur: 1.1
shot_noise: 2.0e-4
read_noise: 1.2e-3
