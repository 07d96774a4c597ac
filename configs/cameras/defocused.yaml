description: A lens a little out of focus, with a Canon EOS 700D's noise. The colours are invented.
sensor:
  cfa: GRBG
  black: [2048, 2048, 2048, 2048]
  white: 16383
  white_balance: [2.1, 1, 1.55]
  matrix: [[1.85, -0.95, 0.1], [-0.22, 1.62, -0.4], [0.02, -0.55, 1.53]]
defocus: 1.3
fringing: -0.3
green_imbalance: -0.02
# From the calibration published with the ELD paper (Wei, Fu, Yang and Huang, CVPR 2020; Vandermode/ELD, MIT licence).
# Its gains run from 0.45 to 28.6. These are the lowest three stops.
calibration:
  gain: [0.448, 3.581]
  counts: 14335
  read: {slope: 0.6525, bias: 2.0799, sigma: 0.2578}
  row: {slope: 0.6221, bias: -0.7756, sigma: 0.2485}
