description: The default. A middling Gaussian lens. Plausible values, not measurements.
sensor:
  cfa: GRBG
  black: [128, 128, 128, 128]
  white: 4095
  white_balance: [1.8, 1, 1.7]
  matrix: [[1.55, -0.42, -0.13], [-0.24, 1.48, -0.24], [-0.02, -0.46, 1.48]]
centre_blur: 0.45
corner_blur: 0.75
shot_noise: 6.0e-5
read_noise: 5.0e-4
