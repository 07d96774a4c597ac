description: The usual table of lightweight super-resolution, for any run with `costs`.
label: tab:lightweight
width: page
scales_as: rows
metrics: [psnr, ssim]
together: true
columns: [parameters, multiply-adds]
output_size: [1280, 720]
marks: {ties: false, spread: false}
