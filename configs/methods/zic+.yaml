smoke: {width: 8, blocks: 1}
quick: {width: 32, blocks: 4}
paper: {}
