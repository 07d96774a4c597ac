smoke:
  {width: 16, groups: 1, blocks: 1, layers: 3, warm_start: true,
   fit: {steps: 4, batch: 2, patch: 16},
   alignment: {width: 2, critic_width: 2, steps: 3, contrastive: 0, warm_start: true, most_pixels: 16384}}
quick:
  width: 24
  groups: 1
  blocks: 3
  layers: 6
  warm_start: true
  train: {steps: 900, patch: 24, lr: 2.0e-3}
  fit: {steps: 800, batch: 4, patch: 24, lr: 3.0e-3}
  alignment:
    {width: 8, critic_width: 8, steps: 250, lr: 2.0e-3, critic_lr: 5.0e-4, warm_start: true, levels: 3,
     judged_side: 64, most_pixels: 74000}
# No rival has these two options, so only `zoom` turns them on.
quick-zoom: &options {keep_colours: true, mirror_edges: true}
smoke-zoom: *options
paper: {train: {steps: 1000000, batch: 16, patch: 48, lr: 1.0e-4, drops: [0.2, 0.4, 0.6, 0.8]}}
