smoke: {width: 8, blocks: 1, kernel_width: 4, kernel_blocks: 1, perceptual: none}
quick: {width: 32, blocks: 4, kernel_width: 8, kernel_blocks: 1, kernel_steps: 0.6, perceptual: none}
paper: {width: 64, blocks: 16, kernel_width: 64, kernel_blocks: 16, kernel_steps: 0.5, perceptual: vgg19}
