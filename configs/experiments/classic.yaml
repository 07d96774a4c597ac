description: Classical super-resolution.
train_data: [photos]
scales: [4]
protocol: classic
metrics: [psnr, ssim]
parallel: true
rows:
  - {method: bicubic, settings: {domain: rgb}}
  - {method: lapsrn}
  - {method: edsr}
  - {method: rcan}
  - {method: vdsr}
