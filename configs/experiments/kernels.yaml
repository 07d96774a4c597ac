description: The degradation kernel after each stage of the ISP.
study: kernels
scales: [4]
