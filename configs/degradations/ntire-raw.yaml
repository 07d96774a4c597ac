description: The NTIRE RAW challenges' public blur, mean within each Bayer plane, and noise.
kind: ntire-raw

blur_prob: 0.5
kernels: challenge  # or a .mat or .npy file, or `gaussian` for stand-ins that need no download
kernel_count: 11

# The noise has the variance shot * x + read. Either one pair of those is drawn for the picture:
profile_noise_prob: 0.5
log_shot_range: [-4, -3]
log_read_line: [1.34, 0.22, 0.1]  # log10 read = 1.34 * log10 shot + 0.22, with a deviation of 0.1
# or their roots are drawn for every pixel:
shot_sigma_range: [0.005, 0.05]
read_sigma_range: [0.001, 0.01]
