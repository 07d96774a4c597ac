title: NTIRE 2024 Efficient SR
source: https://github.com/Amazingren/NTIRE2024_ESR
baseline: {name: RLFN, parameters: 317000, flops: 19670000000, validation_psnr: 26.96}
weights: {time: 0.7, flops: 0.15, parameters: 0.15}
validation_threshold: 26.90
test_threshold: 26.99
