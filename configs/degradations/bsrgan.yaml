description: BSRGAN's two blurs, two resizes, noise and JPEG in a random order, and then a last JPEG.
kind: bsrgan

halving_prob: 0.25  # Only at x4, before all else. The rest then runs as at x2.
kernel_range: [7, 25]
aniso_prob: 0.5
iso_sigma_limit: [2, 0.2]  # up to 2 + 0.2 * scale
aniso_variance_limit: [4, 1]  # up to 4 + 1 * scale
decimation_prob: 0.25  # Otherwise the first resize is by 1 to twice the scale.
noise_range: [2, 25]  # of 255
noise_prob: [0.4, 0.4, 0.2]  # colour, grey, correlated between the colours
jpeg_prob: 0.9
jpeg_range: [30, 95]
