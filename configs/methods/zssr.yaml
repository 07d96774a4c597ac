smoke: {width: 8, layers: 3, steps: 4, crop: 32}
quick: {width: 16, layers: 4, steps: 150, crop: 48, lr: 2.0e-3}
paper: {}
