description: Efficient super-resolution, scored as in NTIRE's challenges.
# The challenge's own validation set has to be fetched by hand, and is then given as --data.
data: [Set5, Set14]
scales: [4]
protocol: ntire
metrics: [psnr]
costs: true
rows:
  - {model: span}
  - {model: rlfn-ntire}
