"""Data augmentation: RIR convolution and simulation, equalization, speed perturbation and generated noise."""
