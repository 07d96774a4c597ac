"""ZSSR and KernelGAN behind the common interface."""
