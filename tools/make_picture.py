"""Draw the README's before-and-after picture, from the synthetic demo: python tools/make_picture.py"""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import onevoice
from onevoice.core.arrays import SAMPLE_RATE, TINY
from onevoice.corpus.demo import plan_demo, write_demo
from onevoice.dsp.stft import compute_power, compute_stft
from onevoice.io.audio import read_audio

PICTURE = Path(__file__).resolve().parents[1] / "docs/before-and-after.png"
RANGE_DB = 55


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        write_demo(Path(directory))
        corpus = plan_demo(Path(directory))
        mixture = next(each for each in corpus.mixtures if each.condition == "m3dB")
        signals = {
            "Recording, at -3 dB SNR": read_audio(mixture.path)[0],
            "After onevoice enhance": onevoice.enhance(mixture.path, onevoice.enrol(corpus.training[mixture.speaker])),
            "The voice alone": read_audio(mixture.reference)[0],
        }
    levels = [
        10 * np.log10(compute_power(compute_stft(signal, 512, 64, "hann")).T + TINY) for signal in signals.values()
    ]
    top = max(level.max() for level in levels)
    figure = Figure((10, 2.5), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for axes, level, (title, signal) in zip(panels, levels, signals.items(), strict=True):
        scale = {"cmap": "magma", "vmin": top - RANGE_DB, "vmax": top}
        axes.imshow(level, origin="lower", aspect="auto", extent=(0, len(signal) / SAMPLE_RATE, 0, 8), **scale)
        axes.set(title=title, xlabel="Time (s), synthetic demo", ylim=(0, 6))
    panels[0].set_ylabel("Frequency (kHz)")
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
