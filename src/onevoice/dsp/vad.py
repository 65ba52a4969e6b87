"""Energy-based voice activity detection (VAD)."""

import numpy as np

from onevoice.core.arrays import TINY, Array


def compute_frame_power(audio: Array, frame_length: int) -> Array:
    """Return the mean power, shape (frames,), of each complete frame of `audio`, shape (channels, samples)."""
    count = audio.shape[-1] // frame_length
    frames = audio[:, : count * frame_length].reshape(len(audio), count, frame_length)
    return np.vecdot(frames, frames).sum(axis=0) / (len(audio) * frame_length)


def detect_active_frames(
    power: Array, floor_percentile: float, max_range_db: float, margin_db: float = 0, margin_fraction: float = 0
) -> Array:
    """Mark the frames whose level exceeds the noise floor by a margin.

    Args:
        power: Frame powers, shape (frames,), of which at least one is positive.
        floor_percentile: The percentile of the non-zero frames that estimates the noise floor.
        max_range_db: The noise floor is at most this far below the peak.
        margin_db: The fixed part of the margin.
        margin_fraction: The part of the margin that is a fraction of the range from the floor to the peak.

    Returns:
        Booleans, shape (frames,).
    """
    level_db = 10 * np.log10(power.astype(np.float64) + TINY * float(power.max()))
    floor_db = max(np.percentile(level_db[power > 0], floor_percentile), level_db.max() - max_range_db)
    return level_db >= floor_db + margin_db + margin_fraction * (level_db.max() - floor_db)


def trim_digital_silence(audio: Array) -> Array:
    """Remove the leading and trailing samples of `audio`, shape (channels, samples), that are zero in all channels."""
    nonzero_samples = np.flatnonzero(audio.any(axis=0))
    return audio[:, nonzero_samples[0] : nonzero_samples[-1] + 1] if len(nonzero_samples) else audio[:, :0]
