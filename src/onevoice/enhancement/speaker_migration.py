"""Migration of the arrays and settings of speaker files from earlier formats."""

from typing import Any

import numpy as np

from onevoice.core.arrays import Array, normalize_rms
from onevoice.enhancement.pretrained.architecture import BIN_COUNT, FFT_SIZE

SPECTRUM_SOURCES = {"gmm.means": 2, "voice.atoms_2048": 1, "voice.atoms_4096": 1}  # exponents to powers, best first
MIN_SPECTRA = 16  # if the best source has fewer, all are used


def migrate_speaker(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Convert the `header` and `arrays` of format 1 in place. Later formats are left unchanged.

    Format 1 has no `exemplars`. Its GMM means are amplitude spectra of the speaker, and serve instead. The file of a
    run without `mdp` has no GMM, and there the NMF bases of `spatial` serve.
    """
    header["settings"].get("voice", {}).pop("guide_steps", None)
    for depth in range(3):
        arrays.pop(f"voice.guide_{depth}", None)
    if "exemplars.spectra" in arrays or not (sources := [name for name in SPECTRUM_SOURCES if name in arrays]):
        return
    spectra = [normalize_rms(np.sqrt(_resample_spectra(abs(arrays[x]) ** SPECTRUM_SOURCES[x]))) for x in sources]
    arrays["exemplars.spectra"] = spectra[0] if len(spectra[0]) >= MIN_SPECTRA else np.vstack(spectra)


def _resample_spectra(powers: Array) -> Array:
    """Convert `powers`, shape (count, any bins), to the network's bins. Finer ones get the width of its window."""
    ratio = (powers.shape[1] - 1) / (FFT_SIZE // 2)
    if ratio == 1:
        return powers[:, :BIN_COUNT]
    distances = np.arange(powers.shape[1]) / ratio - np.arange(BIN_COUNT)[:, None]
    weights = np.exp(-2 * np.square(distances * min(ratio, 1)))
    return (powers @ (weights / weights.sum(axis=1, keepdims=True)).T).astype(np.float32)
