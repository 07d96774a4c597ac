# One light network, trained in three ways and tested on real pairs.
description: Training for real-world super-resolution.
train_data: [photos]
data: [RealSR-crops]
scales: [4]
protocol: pyiqa
metrics: [psnr, ssim, dists, niqe]
parallel: true
profiles:
  paper:
    train_data: [DIV2K]
    data: [RealSR-crops, DRealSR-crops]
    metrics: [psnr, ssim, lpips-alex, dists, niqe, musiq, maniqa-pipal, clipiqa, fid]
rows:
  - {method: bicubic, settings: {domain: rgb}}
  - method: rlfn
    variant: bicubic
    label: RLFN, bicubic pairs
    settings: {pairs: bicubic}
    profiles:
      quick: &quick {train: {steps: 1500, patch: 24}}
      paper: &paper {train: {batch: 48, lr: 2.0e-4, ema: 0.999}}
  - method: rlfn
    variant: degraded
    label: RLFN, degraded pairs
    settings: {degradation: real-esrgan}
    profiles: {quick: *quick, paper: *paper}
  # The second stage of Real-ESRGAN's recipe. Below `paper`, its VGG and its critic are smaller.
  - method: rlfn
    variant: gan
    label: RLFN, degraded pairs and GAN
    settings: {degradation: real-esrgan, start_from_row: degraded}
    profiles:
      smoke:
        loss: {l1: 1, gan: {weight: 0.1, width: 4}}
      quick:
        loss: {l1: 1, perceptual: {network: vgg16}, gan: {weight: 0.1, width: 16}}
        train: {steps: 400, patch: 16, lr: 2.0e-4, schedule: constant, ema: 0.99}
      paper:
        loss: {l1: 1, perceptual: 1, gan: 0.1}
        train: {steps: 400000, batch: 48, lr: 1.0e-4, schedule: constant, ema: 0.999}
reference: rlfn/bicubic
