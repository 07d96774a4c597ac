smoke: {width: 8, groups: 1, blocks: 1, warm_start: true}
quick: {width: 8, groups: 1, blocks: 1, warm_start: true, train: {steps: 400, patch: 20, lr: 6.0e-3}}
paper: {train: {steps: 700000, batch: 16, patch: 32, lr: 2.0e-4}}
