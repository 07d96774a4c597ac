smoke: {width: 8, blocks: 1, warm_start: true}
quick: {width: 32, blocks: 3, warm_start: true, train: {steps: 600, patch: 16, lr: 1.5e-3}}
paper: {train: {steps: 1000000, batch: 16, patch: 48, lr: 2.0e-4, beta2: 0.999, drops: [0.2, 0.4, 0.6, 0.8]}}
