paper: The ZIC paper
citation: Tang, Yang, Zeng, Tan and Liu, Learning to Zoom Inside Camera Imaging Pipeline, CVPR 2022
tables:
  - number: 1
    note: The baselines are their official models, and ZIC was trained on both datasets. The masks are unreleased.
    groups:
      - {data: RealSR, scale: 2, headings: [PSNR, SSIM, LPIPS]}
      - {data: RealSR, scale: 4, headings: [PSNR, SSIM, LPIPS]}
      - {data: SR-RAW, scale: 2, headings: [PSNR, SSIM, LPIPS]}
      - {data: SR-RAW, scale: 4, headings: [PSNR, SSIM, LPIPS]}
    rows:
      - {label: Bicubic, ours: bicubic/full, values: [30.56, 0.884, 0.248, 26.04, 0.756, 0.406, 29.32, 0.835, 0.269, 26.12, 0.775, 0.360]}
      - {label: LapSRN, ours: lapsrn/full, values: [30.79, 0.888, 0.246, 26.31, 0.768, 0.400, 29.49, 0.852, 0.259, 26.20, 0.781, 0.357]}
      - {label: EDSR, ours: edsr/full, values: [30.87, 0.890, 0.244, 26.38, 0.770, 0.399, 29.51, 0.853, 0.258, 26.24, 0.781, 0.356]}
      - {label: RCAN, ours: rcan/full, values: [30.88, 0.889, 0.245, 26.42, 0.771, 0.399, 29.52, 0.853, 0.257, 26.25, 0.782, 0.354]}
      - {label: ESRGAN, ours: esrgan/full, values: ["-", "-", "-", 26.30, 0.764, 0.409, "-", "-", "-", 26.19, 0.776, 0.363]}
      - {label: IKC, ours: ikc/full, values: ["-", "-", "-", 26.32, 0.771, 0.405, "-", "-", "-", 26.16, 0.779, 0.358]}
      - {label: SRMD, ours: srmd/full, values: [29.52, 0.899, 0.285, 26.50, 0.779, 0.407, 29.43, 0.854, 0.253, 25.82, 0.775, 0.347]}
      - {label: ZSSR, ours: zssr/full, values: [30.93, 0.899, 0.243, 24.72, 0.733, 0.416, 27.72, 0.811, 0.270, 24.30, 0.739, 0.381]}
      - {label: ZIC, ours: zic/full, values: [35.64, 0.956, 0.189, 32.58, 0.926, 0.212, 36.66, 0.976, 0.141, 32.89, 0.927, 0.190]}
  - number: 2
    note: Each baseline is its official model for that dataset. The masks are unreleased.
    groups:
      - {data: RealSR, scale: 4, headings: [PSNR, SSIM, LPIPS]}
      - {data: SR-RAW, scale: 4, headings: [PSNR, SSIM, LPIPS]}
    rows:
      - {label: LP-KPN, ours: lp-kpn/full, values: [27.89, 0.819, 0.349, "-", "-", "-"]}
      - {label: MIRNet, ours: mirnet/full, values: [27.58, 0.805, 0.370, "-", "-", "-"]}
      - {label: Zoom-learn-Zoom, ours: zoom-learn-zoom/full, values: ["-", "-", "-", 27.37, 0.809, 0.336]}
      - {label: RAW-to-sRGB, ours: raw-to-srgb/full, values: ["-", "-", "-", 27.56, 0.813, 0.326]}
      - {label: ZIC, ours: zic/full, values: [32.58, 0.926, 0.212, 32.89, 0.927, 0.190]}
  - number: 3
    note: All were trained on SR-RAW. The table gives no scale; x4 is that of the paper's other comparisons with these methods.
    groups:
      - {data: RealSR, scale: 4, headings: [PSNR, SSIM, LPIPS]}
    rows:
      - {label: Zoom-learn-Zoom, ours: zoom-learn-zoom/full, values: [26.57, 0.832, 0.393]}
      - {label: RAW-to-sRGB, ours: raw-to-srgb/full, values: [26.11, 0.826, 0.410]}
      - {label: ZIC, ours: zic/full, values: [32.07, 0.920, 0.238]}
  - number: 4
    note: The masks are unreleased.
    groups:
      - {data: RealSR, scale: 4, headings: [PSNR, SSIM, LPIPS]}
      - {data: SR-RAW, scale: 4, headings: [PSNR, SSIM, LPIPS]}
    rows:
      - {label: Global Kernel, ours: zic/global-kernel, values: [31.63, 0.912, 0.256, 32.24, 0.911, 0.211]}
      - {label: RGB, ours: zic/rgb, values: [31.91, 0.917, 0.241, 32.38, 0.914, 0.205]}
      - {label: Alternating, ours: zic/alternating, values: [32.10, 0.923, 0.215, 32.65, 0.924, 0.195]}
      - {label: Full, ours: zic/full, values: [32.58, 0.926, 0.212, 32.89, 0.927, 0.190]}
