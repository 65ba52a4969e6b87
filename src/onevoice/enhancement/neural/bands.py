"""The network's frequency axis: single bins where the harmonics and most of the power are, then wider bands."""

import numpy as np
import torch
from torch import Tensor

NARROW_BANDS = 112  # of one bin, up to 1750 Hz
BAND_WIDTHS = [1] * NARROW_BANDS + [4] * 24 + [11] * 16 + [16] * 7 + [17]
BAND_COUNT = len(BAND_WIDTHS)

# Built with numpy: a parallel PyTorch operation at import would hang in a forked process.
_MEMBERS = torch.from_numpy(np.eye(BAND_COUNT - NARROW_BANDS, dtype="f4").repeat(BAND_WIDTHS[NARROW_BANDS:], axis=1))
_MEANS = (_MEMBERS / _MEMBERS.sum(dim=1, keepdim=True)).T.contiguous()


def to_bands(values: Tensor) -> Tensor:
    """Average real `values`, shape (..., bins), in each band, to shape (..., bands)."""
    return torch.cat([values[..., :NARROW_BANDS], values[..., NARROW_BANDS:] @ _MEANS.to(values.device)], dim=-1)


def to_bins(values: Tensor) -> Tensor:
    """Repeat real `values`, shape (..., bands), for each bin of their band, to shape (..., bins)."""
    narrow, wide = torch.split(values, [NARROW_BANDS, BAND_COUNT - NARROW_BANDS], dim=-1)
    return torch.cat([narrow, wide @ _MEMBERS.to(values.device)], dim=-1)
