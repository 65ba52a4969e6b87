"""The unprocessed baseline."""

from onevoice.core.arrays import Array
from onevoice.enhancement.stage import stage


@stage("utterance", name="noisy", is_method=True)
def get_unprocessed(recording: Array) -> Array:
    """Return `recording`, shape (channels, samples)."""
    return recording
