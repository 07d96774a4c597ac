"""ZIC (Tang et al., CVPR 2022) in plain PyTorch. Equation numbers are those of the paper."""
