"""Compiled CPU kernels for the `fused` setting. Each equals its plain form, but for rounding."""
