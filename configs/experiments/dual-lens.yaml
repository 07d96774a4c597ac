description: Enlarging the wide view with the tele view's help.
lenses: 2
scales: [2]
protocol: classic
metrics: [psnr, ssim]
profiles:
  smoke: {photo_scenes: 3, side_scenes: 1, dual_lens: {max_side: 400, training_pairs: 1}}
  quick: {parallel: true, photo_scenes: 5, side_scenes: 1, dual_lens: {max_side: 960}}
  paper:
    scales: [2, 4]
    dual_lens: {degradations: [isotropic, anisotropic, jpeg], tele_share: 0.75, training_pairs: 100}
rows:
  - {method: bicubic, section: &alone From the wide view alone}
  - {method: rcan, section: *alone}
  - {method: zssr, section: *alone}
  - {method: kernelgan, section: *alone, tables: [main, backbone]}
  - {method: dcsr, section: &other "With the tele view, trained on other scenes"}
  - {method: dcsr, variant: sra, label: DCSR + SRA, section: *other, settings: {sra: true}}
  - {method: selfdzsr, section: *other}
  - {method: zedusr, section: &own "With the tele view, trained on the test pair", tables: [main, alignment, backbone]}
  - {method: zedusr, variant: pretrained, label: ZeDuSR*, section: *own, tables: [main, backbone],
     settings: {pretrained: true}}
  - {method: zedusr, variant: dis, label: "ZeDuSR, DIS flow", section: *own, tables: [main, alignment],
     settings: {alignment: {flow: dis}}}
  - {method: zedusr, variant: homography, label: "ZeDuSR, homography alone", tables: [alignment],
     settings: {alignment: {flow: none}}}
  - {method: zedusr, variant: helped, label: "ZeDuSR, kept colours and mirrored edges", tables: [backbone],
     settings: {keep_colours: true, mirror_edges: true}}
  - {method: zedusr, variant: hr-to-lr, label: HR warped to LR, tables: [alignment],
     settings: {alignment: {direction: hr-to-lr}}}
  - {method: zedusr, variant: no-spatial, label: No spatial loss, tables: [alignment],
     settings: {alignment: {spatial: 0}}}
  - {method: zedusr, variant: no-frequency, label: No frequency loss, tables: [alignment],
     settings: {alignment: {frequency: 0}}}
  - {method: zedusr, variant: no-contrastive, label: No contrastive loss, tables: [alignment],
     settings: {alignment: {contrastive: 0}}}
  - {method: zedusr, variant: photometric, label: Photometric loss alone, tables: [alignment],
     settings: {alignment: {spatial: 0, frequency: 0, contrastive: 0}}}
  - {method: zedusr, variant: vdsr, label: ZeDuSR (VDSR), tables: [backbone], settings: {backbone: vdsr}}
  - {method: zedusr, variant: pretrained-vdsr, label: ZeDuSR* (VDSR), tables: [backbone],
     settings: {backbone: vdsr, pretrained: true}}
tables:
  alignment: {description: "ZeDuSR's alignment: the direction of the warp, and each of its losses."}
  backbone: {description: "ZeDuSR's backbone and our two options, with the time that each pair takes.", timings: true}
reported: [zedusr-1, zedusr-2, zedusr-3]
claims:
  - {text: Warping LR to HR beats the reverse, source: ZeDuSR supplement Table 1, better: zedusr,
     than: zedusr/hr-to-lr, table: alignment}
  - {text: The photometric loss alone is worse, source: ZeDuSR supplement section 1.1, better: zedusr,
     than: zedusr/photometric, table: alignment}
  - {text: A pretrained backbone helps, source: ZeDuSR supplement Table 2, better: zedusr/pretrained, than: zedusr}
  - {text: RCAN beats VDSR as the backbone, source: ZeDuSR supplement Table 2, better: zedusr, than: zedusr/vdsr,
     table: backbone}
  - {text: ZeDuSR beats KernelGAN, source: ZeDuSR supplement Table 2, better: zedusr, than: kernelgan}
  - {text: ZeDuSR is best on real pairs, source: ZeDuSR supplement Table 3, better: zedusr, than: [dcsr/sra, selfdzsr],
     metric: maniqa}
  - {text: ZeDuSR is best on real pairs, source: ZeDuSR supplement Table 3, better: zedusr, than: [dcsr/sra, selfdzsr],
     metric: paq2piq}
