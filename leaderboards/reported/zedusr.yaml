paper: ZeDuSR's supplement
citation: the supplement to Xu, Yao and Xiong, Zero-Shot Dual-Lens Super-Resolution, CVPR 2023
tables:
  - number: 1
    note: Isotropic blur, on eight test scenes that are not named.
    groups:
      - {data: HCI_new, scale: 2, headings: [PSNR, SSIM]}
      - {data: HCI_new, scale: 4, headings: [PSNR, SSIM]}
    rows:
      - {label: HR warped to LR, ours: zedusr/hr-to-lr, values: [30.45, 0.8327, 28.23, 0.7335]}
      - {label: LR warped to HR, ours: zedusr/full, values: [31.01, 0.8529, 28.87, 0.7536]}
  - number: 2
    note: Times are seconds on an RTX 3090 Ti. The 29.97 is as printed, though its SSIM suggests 30.97.
    groups:
      - {data: HCI_new isotropic, scale: 2, headings: [PSNR, SSIM]}
      - {data: HCI_new anisotropic, scale: 2, headings: [PSNR, SSIM]}
      - {data: time, scale: 2, headings: [Stage 1, Stage 2], kind: seconds}
    rows:
      - {label: KernelGAN (VDSR), ours: kernelgan/full, values: ["-", "-", 29.78, 0.8042, 29, 87]}
      - {label: ZeDuSR (RCAN), ours: zedusr/full, values: [31.01, 0.8529, 30.02, 0.8146, 31, 605]}
      - {label: ZeDuSR* (RCAN), ours: zedusr/pretrained, values: [31.17, 0.8594, 30.23, 0.8183, 31, 242]}
      - {label: ZeDuSR (VDSR), ours: zedusr/vdsr, values: [29.97, 0.8522, 30.01, 0.8122, 31, 87]}
      - {label: ZeDuSR* (VDSR), ours: zedusr/pretrained-vdsr, values: [31.11, 0.8588, 30.15, 0.8158, 31, 35]}
  - number: 3
    note: It does not say which of MANIQA's models was used.
    groups:
      - {data: CameraFusion, scale: 2, headings: [MANIQA, PaQ-2-PiQ]}
      - {data: RealMCVSR, scale: 2, headings: [MANIQA, PaQ-2-PiQ]}
      - {data: RealMCVSR, scale: 4, headings: [MANIQA, PaQ-2-PiQ]}
    rows:
      - {label: DCSR + SRA, ours: dcsr/sra, values: [0.4725, 65.79, 0.4816, 66.30, 0.2900, 43.08]}
      - {label: SelfDZSR, ours: selfdzsr/full, values: [0.4851, 66.51, 0.4849, 67.09, 0.2911, 43.26]}
      - {label: ZeDuSR, ours: zedusr/full, values: [0.4901, 67.03, 0.4903, 67.89, 0.2927, 43.65]}
