description: Transfer to an unseen sensor, which the ZIC paper calls zero-shot.
train_on: sensor
simulation: {sensors: [dslr, compact, phone]}
scales: [4]
rows:
  - {method: bicubic}
  # These two must learn the ISP, since how that transfers is the question.
  - method: zoom-learn-zoom
    only_on: raw
    profiles: &own_isp {quick: {isp_skip: false, warm_start: true, train: {steps: 700, patch: 48}}}
  - {method: raw-to-srgb, only_on: raw, profiles: *own_isp}
  - {method: zic, only_on: raw}
  - {method: edsr, only_on: rgb, settings: {pairs: dataset}, profiles: {quick: {train: {steps: 1500, patch: 24}}}}
  - {method: lp-kpn, only_on: rgb}
  - {method: mirnet, only_on: rgb}
  - {method: zic, variant: rgb, label: ZIC (RGB), only_on: rgb, settings: {domain: rgb}}
reported: [zic-3]
claims:
  - {text: ZIC is best on an unseen sensor, source: ZIC Table 3, better: zic, than: [zoom-learn-zoom, raw-to-srgb]}
  - {text: ZIC transfers with the smallest drop, source: ZIC section 4.3, better: zic,
     than: [zoom-learn-zoom, raw-to-srgb], measure: drop}
