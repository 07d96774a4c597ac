smoke: {width: 8, blocks: 1, warm_start: true}
quick: {width: 24, blocks: 4, warm_start: true, train: {steps: 600, patch: 16, lr: 1.5e-3}}
paper: {train: {steps: 1000000, batch: 64, patch: 64, lr: 1.0e-3, schedule: cosine, min_lr: 1.0e-5}}
