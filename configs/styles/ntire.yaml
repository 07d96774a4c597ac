description: The table of NTIRE's challenges on efficient super-resolution, for a run with `costs` under the protocol ntire.
label: tab:ntire
width: page
scales: [4]
metrics: [psnr]
columns: [parameters, flops, activations, time-ratio, challenge-score, threshold]
marks: {ties: false, spread: false}
