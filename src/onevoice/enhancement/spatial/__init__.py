"""The `spatial` method: a local Gaussian model (LGM) with NMF source powers, in which source 0 is the target."""
