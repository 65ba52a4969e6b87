"""Signal-to-noise ratios that allow the estimate no filtering."""

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.metrics.bss_eval import compute_ratio_db
from onevoice.metrics.signals import Signal, compute_energy, iterate_chunks

HOP_SECONDS, HOPS_PER_SEGMENT = 0.0075, 4  # 30 ms, overlapping by 75%
SEGMENT_RANGE_DB = (-10, 35)
CHUNK_HOPS = 8192


def compute_si_sdr(reference: Signal, estimate: Signal) -> float:
    """Return the scale-invariant SDR in dB of `estimate`, shape (samples,) (Le Roux and others 2019, equation 3).

    >>> round(compute_si_sdr(np.array([1.0, 0.0]), np.array([-5.0, 0.5])), 6)
    20.0
    """
    pairs = zip(iterate_chunks(reference), iterate_chunks(estimate), strict=True)
    product = sum(clean.astype(np.float64) @ estimated.astype(np.float64) for clean, estimated in pairs)
    target_energy = np.array(product**2 / compute_energy(reference))
    return float(compute_ratio_db(target_energy, compute_energy(estimate) - target_energy))


def compute_segmental_snr(reference: Signal, estimate: Signal, rate: int = SAMPLE_RATE) -> float:
    """Return the mean SNR in dB of `estimate` at `rate` Hz, over Hann frames, each clipped to -10 to 35 dB."""
    hop_length = round(HOP_SECONDS * rate)
    size, ratios = HOPS_PER_SEGMENT * hop_length, []
    weights = np.square(np.hanning(size + 2)[1:-1]).reshape(HOPS_PER_SEGMENT, hop_length).T
    for start in range(0, len(reference) - size + 1, CHUNK_HOPS * hop_length):
        clean, estimated = (x[start : start + (CHUNK_HOPS - 1) * hop_length + size] for x in (reference, estimate))
        hop_count = len(clean) // hop_length
        hops = np.square([clean, clean - estimated], dtype=np.float64)[:, : hop_count * hop_length]
        parts = hops.reshape(2, hop_count, hop_length) @ weights  # each hop's energy under each quarter of the window
        stop = hop_count - HOPS_PER_SEGMENT + 1
        ratios.append(compute_ratio_db(*np.sum([parts[:, i : stop + i, i] for i in range(HOPS_PER_SEGMENT)], axis=0)))
    return float(np.nan_to_num(np.hstack(ratios), nan=-np.inf).clip(*SEGMENT_RANGE_DB).mean()) if ratios else np.nan
