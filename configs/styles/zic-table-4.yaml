description: Table 4 of the ZIC paper, for a run of `ablations`.
label: tab:variations
width: column
heading: Variations
decimals: {ssim: 3, lpips: 3}
marks: {ties: false, spread: false}
rows:
  - {row: zic/global-kernel, label: Global Kernel}
  - zic/rgb
  - zic/alternating
  - zic/full
