smoke: {width: 16, groups: 1, blocks: 1, warm_start: true}
quick: {width: 32, groups: 2, blocks: 2, warm_start: true, train: {steps: 600, patch: 16, lr: 1.5e-3}}
paper: {train: {steps: 1000000, batch: 16, patch: 48, lr: 1.0e-4, beta2: 0.999, drops: [0.2, 0.4, 0.6, 0.8]}}
