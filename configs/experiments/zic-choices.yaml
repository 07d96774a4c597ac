# It scores the validation scenes, through three lenses.
description: What each of ZIC's open choices and departures is worth.
split: validation
simulation: {sensors: [dslr, compact, phone]}
metrics: [psnr, ssim]
reference: zic
profiles:
  quick: {parallel: true}
rows:
  - {method: bicubic, variant: rgb, label: Bicubic after the ISP, settings: {domain: rgb}}
  - {method: zic, label: As shipped}
  - {method: zic, variant: no-solve, label: No solve, settings: {d_x: 0}}
  - {method: zic, variant: no-skip, label: No skip, settings: {bicubic_skip: false}}
  - {method: zic, variant: plane-skip, label: A skip for each plane, settings: {demosaiced_skip: false}}
  - {method: zic, variant: no-gate, label: No gate, settings: {detail_gate: false}}
  - {method: zic, variant: softmax, label: Softmax kernels, settings: {kernel_softmax: true}}
  - {method: zic, variant: per-plane, label: Coefficients for each plane, settings: {shared_coefficients: false}}
  - {method: zic, variant: wide-kernels, label: A larger kernel generator, settings: {kernel_width: 16, kernel_blocks: 2}}
  - {method: zic, variant: damped, label: Damping of 1e-3, settings: {damping: 1.0e-3}}
  - {method: zic, variant: global, label: Global kernel, settings: {solver: global}}
  - {method: zic, variant: global-loose, label: "Global kernel, ridge of 1e-4", settings: {solver: global, kernel_ridge: 1.0e-4}}
  - {method: zic, variant: global-tight, label: "Global kernel, ridge of 3e-2", settings: {solver: global, kernel_ridge: 3.0e-2}}
