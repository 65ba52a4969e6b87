"""A room, as two-microphone RIRs from the target's position and from the interferers'."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from onevoice.augmentation.rir import convolve_rir
from onevoice.core.arrays import SAMPLE_RATE, Array

ROOM_SIZE_M = (5.2, 4.1, 2.6)
MICROPHONES_M = np.array([[2.3, 1.89, 1.2], [2.3, 1.71, 1.2]])  # left and right, facing along x
SOURCE_DISTANCE_M = 1.3
T60_S = 0.25
INTERFERER_AZIMUTHS = (-90, -60, -35, 30, 55, 85)


class Room(NamedTuple):
    target_rir: Array  # (2, taps)
    interferer_rirs: Sequence[Array]


def create_measured_room(rirs: Sequence[Array], target_rir: Array | None = None) -> Room:
    """Build a room from `rirs`. `target_rir` defaults to the one with the highest correlation between its channels."""
    if target_rir is None:
        target_rir = max(rirs, key=lambda rir: rir[0] @ rir[1] / np.square(rir).sum())
    return Room(target_rir, [rir for rir in rirs if not np.array_equal(rir, target_rir)] or [target_rir])


def simulate_room() -> Room:
    """Simulate a living room by the image method, with the target at broadside of microphones 18 cm apart."""
    import pyroomacoustics as pra  # slow to import

    absorption, order = pra.inverse_sabine(T60_S, ROOM_SIZE_M)
    room = pra.ShoeBox(ROOM_SIZE_M, fs=SAMPLE_RATE, materials=pra.Material(absorption), max_order=order)
    room.add_microphone_array(MICROPHONES_M.T)
    for angle in np.radians([0, *INTERFERER_AZIMUTHS]):
        room.add_source(MICROPHONES_M.mean(axis=0) + SOURCE_DISTANCE_M * np.array([np.cos(angle), np.sin(angle), 0.05]))
    pra.constants.set("num_threads", 1)  # the order of its sums, and so the samples, depend on the thread count
    room.compute_rir()
    taps = round(T60_S * SAMPLE_RATE)
    rirs = [np.array([left[:taps], right[:taps]], np.float32) for left, right in zip(*room.rir, strict=True)]
    return Room(rirs[0], rirs[1:])


def spatialize_audio(audio: Array, rir: Array) -> Array:
    """Convolve mono `audio`, shape (1, samples), with `rir`, without its propagation delay. Stereo is unchanged."""
    return audio if len(audio) == 2 else convolve_rir(audio, rir, onset=int(np.abs(rir).argmax(axis=1).min()))
