smoke: {width: 8, layers: 3, steps: 4, crop: 32, search: {width: 4, steps: 4, warm_start: true}}
quick: {width: 24, layers: 4, steps: 400, crop: 64, lr: 2.0e-3, search: {width: 16, steps: 300, lr: 2.0e-3, warm_start: true}}
paper: {}
