description: Ranges that span many cameras, for training. It has no diffraction or defocus, so that tests can.
sensor:
  cfa: RGGB
  black: [512, 512, 512, 512]
  white: 16383
  white_balance: [2.0, 1, 1.6]
  matrix: [[1.65, -0.55, -0.1], [-0.2, 1.55, -0.35], [0, -0.5, 1.5]]
centre_blur: [0.1, 0.75]
corner_blur: [0.15, 0.85]
anti_aliasing: [0, 0.8]
astigmatism: [0, 0.35]
fringing: [-0.6, 0.6]
green_imbalance: [-0.03, 0.03]
# The built-in photographs are full of detail. Haze gives them the faint, noisy areas that real scenes have.
haze: [0.005, 1]
# The photographs are sharp all over, too. Without these a network learns that all softness is the lens's.
scene_defocus: [0, 8]
scene_motion: [0, 8]
target_blur: 0.55
exposure: [-2.5, 0.8]
white_balance_error: [-0.5, 0.5]
shot_noise: [1.5e-5, 7.0e-4]
read_noise: [1.0e-4, 1.5e-3]
row_noise: [1.0e-5, 2.0e-4]
