description: Real-ESRGAN's two rounds of blur, resize, noise and JPEG, from a sharpened target.
kind: real-esrgan
# The names and values are those of Real-ESRGAN's options/train_realesrgan_x4plus.yml.

kernel_list: [iso, aniso, generalized_iso, generalized_aniso, plateau_iso, plateau_aniso]
kernel_prob: [0.45, 0.25, 0.12, 0.03, 0.12, 0.03]
sinc_prob: 0.1
blur_sigma: [0.2, 3]
betag_range: [0.5, 4]
betap_range: [1, 2]
resize_prob: [0.2, 0.7, 0.1]  # up, down, neither
resize_range: [0.15, 1.5]  # of the target's size
gaussian_noise_prob: 0.5  # otherwise Poisson
noise_range: [1, 30]  # of 255
poisson_scale_range: [0.05, 3]
gray_noise_prob: 0.4
jpeg_range: [30, 95]

second_blur_prob: 0.8
kernel_list2: [iso, aniso, generalized_iso, generalized_aniso, plateau_iso, plateau_aniso]
kernel_prob2: [0.45, 0.25, 0.12, 0.03, 0.12, 0.03]
sinc_prob2: 0.1
blur_sigma2: [0.2, 1.5]
betag_range2: [0.5, 4]
betap_range2: [1, 2]
resize_prob2: [0.3, 0.4, 0.3]
resize_range2: [0.3, 1.2]  # of the input's size
gaussian_noise_prob2: 0.5
noise_range2: [1, 25]
poisson_scale_range2: [0.05, 2.5]
gray_noise_prob2: 0.4
jpeg_range2: [30, 95]

final_sinc_prob: 0.8
kernel_range: [7, 21]  # BasicSR has these sides in its code, whatever its blur_kernel_size says.

gt_usm: true  # With false, nothing is sharpened, whatever the next three say.
l1_gt_usm: true
percep_gt_usm: true
gan_gt_usm: false
