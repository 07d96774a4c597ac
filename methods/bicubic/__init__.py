"""Bicubic interpolation behind the common interface."""
