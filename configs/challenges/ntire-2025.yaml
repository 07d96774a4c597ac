title: NTIRE 2025 Efficient SR
source: https://github.com/Amazingren/NTIRE2025_ESR
baseline: {name: EFDN, parameters: 276000, flops: 16700000000, validation_psnr: 26.93}
weights: {time: 0.7, flops: 0.15, parameters: 0.15}
validation_threshold: 26.90
test_threshold: 26.99
