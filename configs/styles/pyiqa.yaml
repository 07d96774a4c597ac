description: The usual table of real-world super-resolution, for a run with the metrics of the experiment `pyiqa`.
label: tab:real-world
width: page
transpose: true
keep_dashes: true
metrics: [psnr, ssim, lpips-alex, dists, niqe, musiq, maniqa-pipal, clipiqa, fid]
decimals: {niqe: 4}
marks: {ties: false, spread: false}
