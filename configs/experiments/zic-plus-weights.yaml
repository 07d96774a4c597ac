description: Trains the zic+ weights that come with the package.
simulation: {sensors: [stopped-down, defocused], training_sensors: [varied]}
scales: [2, 4]
metrics: [psnr, ssim]
parallel: true
profiles:
  quick: {simulation: {training_pairs: 1000}}
rows:
  - {method: bicubic, variant: rgb, label: Bicubic after the ISP, settings: {domain: rgb}}
  - method: zic+
    profiles:
      quick: {width: 40, blocks: 4, train: {steps: 16000, batch: 8, lr: 1.5e-3}}
