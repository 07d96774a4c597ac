smoke: {width: 8, layers: 3, steps: 4, crop: 32, search: {width: 4, steps: 4}}
quick: {width: 16, layers: 4, steps: 150, crop: 48, lr: 2.0e-3, search: {width: 16, steps: 1500, lr: 1.0e-3}}
paper: {}
