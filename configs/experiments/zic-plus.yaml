# All rows have the same pairs, steps and crops, and are tested on cameras that they never trained on.
description: zic+ and its rivals.
simulation: {sensors: [stopped-down, defocused], training_sensors: [varied]}
scales: [4]
seeds: 3
metrics: [psnr, ssim]
reference: zic+
profiles:
  quick: {parallel: true, train: {steps: 600, batch: 4, patch: 48}, simulation: {training_pairs: 300}}
rows:
  - {method: bicubic, variant: rgb, label: Bicubic after the ISP, settings: {domain: rgb}}
  - {method: lp-kpn}
  - {method: zic, variant: no-solve, label: "ZIC, d_x = 0", settings: {d_x: 0, perceptual: none}}
  - {method: zic, settings: {perceptual: none}}
  - {method: zic+, variant: no-solve, label: zic+ without its solve, settings: {corrections: 0}}
  - {method: zic+}
claims:
  - {text: The solve helps zic+, better: zic+, than: zic+/no-solve}
  - {text: The solve helps ZIC, better: zic, than: zic/no-solve}
  - {text: zic+ beats the rest, better: zic+, than: [zic, zic/no-solve, lp-kpn]}
