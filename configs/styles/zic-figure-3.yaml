description: Fig. 3 of the ZIC paper, for a run of `comparison`.
kind: crops
label: fig:qualitative
scales: 4
across: 5
rows: [bicubic, rcan, esrgan, ikc, srmd, zssr, lp-kpn, zoom-learn-zoom, zic]
