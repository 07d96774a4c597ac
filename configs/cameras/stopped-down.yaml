description: A lens limited by diffraction, with a Nikon D850's noise. The colours are invented.
sensor:
  cfa: GBRG
  black: [400, 400, 400, 400]
  white: 16383
  white_balance: [1.9, 1, 1.35]
  matrix: [[1.6, -0.45, -0.15], [-0.15, 1.55, -0.4], [0.03, -0.43, 1.4]]
diffraction: 1.5
fringing: 0.3
green_imbalance: 0.01
# From the calibration published with the ELD paper (Wei, Fu, Yang and Huang, CVPR 2020; Vandermode/ELD, MIT licence).
# Its gains run from 0.42 to 26.6. These are the lowest three stops.
calibration:
  gain: [0.415, 3.320]
  counts: 15983
  read: {slope: 0.5635, bias: 0.7994, sigma: 0.2141}
  row: {slope: 0.4483, bias: -1.7977, sigma: 0.2322}
