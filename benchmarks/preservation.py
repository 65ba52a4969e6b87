"""Whether the default method loses its speaker, or keeps another, on a mono corpus with references.

python benchmarks/preservation.py CORPUS

The raised voice needs an `ffmpeg` with the rubberband filter.
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.signal
from peers import SAMPLE_RATE, Array

from onevoice import enhance, enrol
from onevoice.core.arrays import compute_rms
from onevoice.corpus.layouts import read_corpus
from onevoice.enhancement.speaker import Speaker
from onevoice.io.audio import read_audio
from onevoice.io.text_table import Table, format_number
from onevoice.metrics.snr import compute_si_sdr

TELEPHONE_BAND = scipy.signal.butter(6, [300, 3400], "band", fs=SAMPLE_RATE, output="sos")
MICROPHONE_BAND = scipy.signal.butter(1, [250, 4000], "band", fs=SAMPLE_RATE, output="sos")


def raise_pitch(audio: Array, factor: float) -> Array:
    raw = ["-f", "f32le", "-ar", str(SAMPLE_RATE), "-ac", "1"]
    command = [
        "ffmpeg",
        "-v",
        "error",
        *raw,
        "-i",
        "-",
        "-af",
        f"rubberband=pitch={factor}:formant=preserved",
        *raw,
        "-",
    ]
    return np.frombuffer(subprocess.run(command, input=audio.tobytes(), capture_output=True, check=True).stdout, "f")


def measure_gain_db(audio: Array, speaker: Speaker) -> float:
    return 20 * np.log10(compute_rms(enhance(audio, speaker, SAMPLE_RATE)) / compute_rms(audio) + 1e-5)


def main() -> None:
    corpus, results = read_corpus(Path(sys.argv[1])), defaultdict(list)
    references = {x.speaker: {} for x in corpus.mixtures}
    for mixture in corpus.mixtures:
        references[mixture.speaker].setdefault(mixture.utterance, mixture.reference)
    clean = {
        name: np.hstack([read_audio(x)[0] for x in list(paths.values())[:3]]) for name, paths in references.items()
    }
    enrolments = {name: np.hstack([read_audio(path)[0] for path in corpus.training[name][:20]]) for name in clean}
    speakers = {name: enrol(audio, SAMPLE_RATE) for name, audio in enrolments.items()}
    pitches = {name: speaker.models["profile"]["pitch"] for name, speaker in speakers.items()}
    for name, speaker in speakers.items():
        altered = [
            enrol(scipy.signal.sosfilt(x, enrolments[name]), SAMPLE_RATE) for x in (MICROPHONE_BAND, TELEPHONE_BAND)
        ]
        for label, each in zip(("", ", another microphone", ", telephone enrolment"), (speaker, *altered), strict=True):
            results[f"SI-SDR of clean speech{label}"].append(
                compute_si_sdr(clean[name], enhance(clean[name], each, SAMPLE_RATE))
            )
        for factor in (1.3, 1.6):
            results[f"Level of the voice at {factor} times its pitch"].append(
                measure_gain_db(raise_pitch(clean[name], factor), speaker)
            )
        others = sorted(clean.keys() - {name}, key=lambda other: abs(pitches[other] - pitches[name]).sum())
        results["Level of the talker nearest in pitch"].append(measure_gain_db(clean[others[0]], speaker))
        results["Level of the talker farthest in pitch"].append(measure_gain_db(clean[others[-1]], speaker))
    rows = [[label, *map(format_number, np.percentile(values, [0, 50, 100]))] for label, values in results.items()]
    print(Table("", ["dB, over talkers", "Lowest", "Median", "Highest"], rows).to_markdown())


if __name__ == "__main__":
    main()
