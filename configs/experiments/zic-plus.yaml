description: zic+ against ZIC's network alone, with the same steps and crops.
train_on: sensor
simulation: {sensors: [dslr, compact, phone]}
scales: [4]
seeds: 3
metrics: [psnr, ssim]
rows:
  - {method: zic, variant: no-solve, label: "ZIC, d_x = 0", settings: {d_x: 0, perceptual: none}}
  - {method: zic+, variant: no-solve, label: zic+ without its solve, settings: {corrections: 0}}
  - {method: zic+}
claims:
  - {text: zic+ beats the network alone on an unseen sensor, better: zic+, than: zic/no-solve}
  - {text: zic+ beats it on the training sensor, better: zic+, than: zic/no-solve, measure: seen}
  - {text: The solve helps on an unseen sensor, better: zic+, than: zic+/no-solve}
