description: Ablations of ZIC.
scales: [4]
rows:
  - {method: bicubic}
  - {method: zic, variant: no-solve, label: No solve, settings: {d_x: 0}}
  - {method: zic, variant: global-kernel, label: Global kernel, settings: {solver: global}}
  - {method: zic, variant: rgb, label: RGB, settings: {domain: rgb}}
  - {method: zic, variant: alternating, label: Alternating, settings: {solver: alternating, iterations: 500}}
  - {method: zic, variant: full, label: Full}
grid:
  method: zic
  axes:
    d_x: [0, 4, 8, 12, 16, 24]
    d_k: [0, 4, 8, 12, 16]
