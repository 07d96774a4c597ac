description: ZIC against the baselines of its paper.
scales: [2, 4]
costs: true
tone_check: true
profiles:
  quick: {parallel: true}
rows:
  - {method: bicubic}
  - {method: bicubic, variant: rgb, label: Bicubic after the ISP, only_on: raw, settings: {domain: rgb}}
  - {method: lapsrn, section: &synthetic Trained on synthetic degradation}
  - {method: edsr, section: *synthetic}
  - {method: rcan, section: *synthetic}
  - {method: esrgan, section: *synthetic}
  - {method: vdsr, section: *synthetic}
  - {method: ikc, section: *synthetic}
  - {method: srmd, section: &kernel Needing a kernel}
  # The usual search of `quick` would add half an hour for these two rows' 128 images.
  - {method: srmd, variant: kernelgan, label: KernelGAN + SRMD, section: *kernel, settings: {kernel: kernelgan},
     profiles: &short_search {quick: {search: {steps: 300, lr: 2.0e-3}}}}
  - {method: zssr, section: *kernel}
  - {method: kernelgan, section: *kernel, settings: {real: true}, profiles: *short_search}
  - {method: lp-kpn, section: &pairs "Trained on the data's own pairs"}
  - {method: mirnet, section: *pairs}
  - {method: zoom-learn-zoom, section: *pairs}
  - {method: raw-to-srgb, section: *pairs}
  - {method: zic, section: *pairs}
  - {method: zic, variant: rgb, label: ZIC (RGB), section: *pairs, only_on: rgb, settings: {domain: rgb}}
reported: [zic-1, zic-2]
claims:
  - {text: ZIC beats every baseline in PSNR, source: ZIC Tables 1 and 2, better: zic, than: all}
  - {text: ZIC beats every baseline in SSIM, source: ZIC Tables 1 and 2, better: zic, than: all, metric: ssim}
  - {text: ZIC beats every baseline in LPIPS, source: ZIC Tables 1 and 2, better: zic, than: all, metric: lpips}
