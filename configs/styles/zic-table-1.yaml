description: Table 1 of the ZIC paper, for a run of `comparison`.
label: tab:synthetic
width: page
group_heading: Types
decimals: {ssim: 3, lpips: 3}
marks: {ties: false, spread: false}
rows:
  - {row: bicubic, cite: false}
  - {row: lapsrn, group: Class A}
  - {row: edsr, group: Class A}
  - {row: rcan, group: Class A}
  - {row: esrgan, group: Class A}
  - {row: ikc, group: Class A}
  - {row: srmd, group: Class B}
  - {row: zssr, group: Class B}
  - {row: zic, label: ZIC}
