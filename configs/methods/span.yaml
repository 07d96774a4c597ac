smoke: {width: 4, warm_start: true}
quick: {width: 16, warm_start: true, train: {steps: 600, patch: 16, lr: 5.0e-4}}
paper: {train: {steps: 1000000, batch: 64, patch: 64, lr: 5.0e-4, beta2: 0.999, drops: [0.2, 0.4, 0.6, 0.8]}}
