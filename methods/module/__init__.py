"""Any plain `nn.Module`."""
