"""The delay-and-sum beamformer (section 3.1)."""

from onevoice.core.arrays import Array
from onevoice.enhancement.stage import Product, stage


@stage("utterance", name="beamformer", is_method=True)
def apply_delay_and_sum(align: Product) -> Array:
    """Return `(z_l + z_r) / 2`, shape (samples,), of the aligned channels in `align`."""
    left, right = align.audio
    return (left + right) / 2
