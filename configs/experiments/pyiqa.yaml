description: Real-world super-resolution.
data: [RealSR-crops, DRealSR-crops]
scales: [4]
protocol: pyiqa
metrics: [psnr, ssim, lpips-alex, dists, niqe, musiq, maniqa-pipal, clipiqa, fid]
rows:
  - {method: bicubic}
  # A rival's released folder is one more row:
  # - {method: external, variant: osediff, label: OSEDiff, settings: {predictions: results/OSEDiff}}
