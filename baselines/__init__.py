"""The published baselines in plain PyTorch. Layers are named as in the official checkpoints."""
