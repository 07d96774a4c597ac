smoke: {width: 16, blocks: 1, head_width: 4, warm_start: true}
quick: {width: 32, blocks: 4, head_width: 16, warm_start: true, train: {steps: 500, patch: 24, lr: 2.0e-3}}
paper: {train: {steps: 100000, batch: 64, patch: 48, lr: 1.0e-4, beta2: 0.999, weight_decay: 1.0e-4, drops: []}}
