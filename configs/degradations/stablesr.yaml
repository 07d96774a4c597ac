description: Real-ESRGAN's two rounds with StableSR's milder values.
name: real-esrgan

blur_sigma: [0.2, 1.5]
resize_range: [0.3, 1.5]
noise_range: [1, 15]
poisson_scale_range: [0.05, 2]
jpeg_range: [60, 95]

second_blur_prob: 0.5
blur_sigma2: [0.2, 1]
resize_range2: [0.6, 1.2]
noise_range2: [1, 12]
poisson_scale_range2: [0.05, 1]
jpeg_range2: [60, 100]
