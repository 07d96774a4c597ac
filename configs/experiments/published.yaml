description: Comparison of lightweight super-resolution networks.
data: [Set5, Set14, BSD100, Urban100]
scales: [4]
protocol: classic
metrics: [psnr, ssim]
costs: true
rows:
  - {method: bicubic, settings: {domain: rgb}}
  - {model: vdsr}
  - {model: lapsrn}
  - {model: imdn}
  - {model: rlfn}
  - {model: span}
  - {model: smfanet}
  - {model: smfanet+}
  - {model: dctlsa}
  - {model: craft}
