description: Table 3 of the ZIC paper, for a run of `zero-shot` on RAW data.
label: tab:zero-shot
decimals: {ssim: 3, lpips: 3}
marks: {ties: false, spread: false}
rows: [zoom-learn-zoom, raw-to-srgb, zic]
