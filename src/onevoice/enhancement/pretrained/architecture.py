"""The shape of the network and of its input."""

from dataclasses import dataclass

FFT_SIZE = 512
HOP_LENGTH = FFT_SIZE // 2
BIN_COUNT = FFT_SIZE // 2  # the Nyquist bin is dropped
ACTIVE_FRAME_RATIO = 0.003  # an enrolment frame is used if its power exceeds this fraction of the mean


@dataclass(frozen=True)
class Architecture:
    """The layer sizes, which a network file stores."""

    block_count: int = 4
    width: int = 256
    lstm_size: int = 160  # per direction
    bin_width: int = 16  # channels of the convolution
