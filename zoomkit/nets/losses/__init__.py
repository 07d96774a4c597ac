"""Loss terms and critics in plain PyTorch. Images are (B, C, H, W), with white at 1."""
