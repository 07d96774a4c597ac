# All rows have the same pairs, steps and crops.
description: Light modern networks beside ZIC's baselines.
costs: true
parallel: true
profiles:
  quick: {train: {steps: 600, batch: 4, patch: 24, lr: 1.5e-3}}
  paper: {train: {steps: 200000, batch: 16, patch: 48, lr: 2.0e-4}}
settings:
  edsr: {pairs: dataset}
  rcan: {pairs: dataset}
rows:
  - {method: bicubic}
  - {method: bicubic, variant: rgb, label: Bicubic after the ISP, only_on: raw, settings: {domain: rgb}}
  - {method: edsr}
  - {method: rcan}
  # A short training starts from an interpolation in every row: `skip` here, and `warm_start` above.
  - method: spandrel
    variant: swinir
    label: SwinIR-light
    settings: {architecture: SwinIR, args: {upsampler: pixelshuffledirect, window_size: 8, img_size: 64, mlp_ratio: 2}}
    profiles:
      smoke: {skip: true, args: {embed_dim: 12, depths: [2], num_heads: [2]}}
      quick: {skip: true, args: {embed_dim: 32, depths: [2, 2], num_heads: [2, 2]}}
      paper: {args: {embed_dim: 60, depths: [6, 6, 6, 6], num_heads: [6, 6, 6, 6]}}
  - method: spandrel
    variant: span
    label: SPAN
    settings: {architecture: SPAN}
    profiles:
      smoke: {skip: true, args: {feature_channels: 8, norm: false}}
      quick: {skip: true, args: {feature_channels: 24, norm: false}}
  - method: spandrel
    variant: safmn
    label: SAFMN
    settings: {architecture: SAFMN}
    profiles:
      smoke: {skip: true, args: {dim: 8, n_blocks: 1}}
      quick: {skip: true, args: {dim: 32, n_blocks: 4}}
reference: edsr
