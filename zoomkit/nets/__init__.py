"""Pretrained weights, VGG features and common blocks."""
