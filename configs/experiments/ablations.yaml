description: Ablations of ZIC.
scales: [4]
seeds: 3
costs: true
reference: zic
profiles:
  smoke: {costs: false}
  quick: {parallel: true, seeds: 5, train: {steps: 750}}
rows:
  - {method: bicubic}
  - {method: bicubic, variant: rgb, label: Bicubic after the ISP, only_on: raw, settings: {domain: rgb}}
  - {method: zic, variant: no-solve, label: No solve, settings: {d_x: 0}}
  - {method: zic, variant: global-kernel, label: Global kernel, settings: {solver: global}}
  # An RGB input has four times the positions of its packed RAW, so it needs narrower networks for equal multiply-adds.
  - {method: zic, variant: rgb, label: RGB, settings: {domain: rgb}, profiles: {quick: {width: 12, kernel_width: 4}}}
  - {method: zic, variant: alternating, label: Alternating, settings: {solver: alternating, iterations: 500}}
  - {method: zic, variant: full, label: Full}
grid:
  method: zic
  seeds: 1
  metrics: [psnr, ssim]
  axes:
    d_x: [0, 4, 8, 12, 16, 24]
    d_k: [0, 4, 8, 12, 16]
reported: [zic-4]
claims:
  - {text: Local kernels beat one global kernel, source: ZIC Table 4, better: zic, than: zic/global-kernel}
  - {text: The joint solve beats alternation, source: ZIC Table 4, better: zic, than: zic/alternating}
  - {text: RAW beats RGB, source: ZIC Table 4, better: zic, than: zic/rgb}
  - {text: The solve beats the network alone, source: ZIC Fig. 7, better: zic, than: zic/no-solve, metric: ssim}
  - {text: "d_x = 8 with d_k = 4 is best", source: ZIC Fig. 7, better: zic/d_x=8 d_k=4, than: grid, metric: ssim}
