title: NTIRE 2026 Efficient SR
source: https://github.com/Amazingren/NTIRE2026_ESR
baseline: {name: SPAN, parameters: 150688, flops: 9833807872, validation_psnr: 26.94}
weights: {time: 0.8, flops: 0.1, parameters: 0.1}
validation_threshold: 26.90
test_threshold: 26.99
