"""How often `identify` ranks the right speaker first, and what it costs, on a corpus in CHiME's layout.

python benchmarks/identification.py CORPUS [--mismatch CONDITION] [--hour]
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soundfile

from onevoice.api.identification import identify
from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.corpus.chime import read_chime
from onevoice.corpus.model import Mixture, parse_snr
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.enrolment import EnrolmentSettings, collect_speech, read_enrolment_blocks
from onevoice.enhancement.speaker import Speaker, train_speaker
from onevoice.io.audio import read_audio


def apply_microphone_response(recording: Array) -> Array:
    hertz = np.fft.rfftfreq(recording.shape[-1], 1 / SAMPLE_RATE) + 1
    gain = ((1 + (250 / hertz) ** 4) * (1 + (hertz / 4000) ** 4)) ** -0.5
    return np.fft.irfft(np.fft.rfft(recording) * gain)


MISMATCHES: dict[str, Callable[[Array], Array]] = {
    "mono": lambda recording: recording[:1],
    "moved": lambda recording: np.stack([recording[0], 0.6 * np.roll(recording[1], 6)]),
    "250 Hz to 4 kHz microphone": apply_microphone_response,
    "8 kHz": lambda recording: resample_audio(
        resample_audio(recording, SAMPLE_RATE, SAMPLE_RATE // 2), SAMPLE_RATE // 2, SAMPLE_RATE
    ),
}


def enrol(name: str, paths: Sequence[Path]) -> tuple[Speaker, float]:
    """The speaker, and the CPU seconds that their models took."""
    speech, _ = collect_speech(read_enrolment_blocks(paths), EnrolmentSettings())
    start = time.process_time()
    return train_speaker(name, speech, stages=["voiceprint", "voice", "exemplars"]), time.process_time() - start


def measure_accuracy(
    mixtures: Sequence[Mixture], speakers: Sequence[Speaker], change: Callable[[Array], Array]
) -> Array:
    """Return the fractions of `mixtures` in which the right speaker is first, and in which they are also accepted."""
    matches = ((identify(change(read_audio(x.path)).T, speakers, SAMPLE_RATE)[0], x.speaker) for x in mixtures)
    return np.mean([[best.name == name, best.name == name and best.accepted] for best, name in matches], axis=0)


def time_one_hour(mixtures: Sequence[Mixture], speakers: Sequence[Speaker]) -> None:
    expected = mixtures[0].speaker
    recording = np.concatenate(
        [read_audio(mixture.path) for mixture in mixtures if mixture.speaker == expected], axis=1
    )
    with tempfile.TemporaryDirectory() as directory:
        with soundfile.SoundFile(path := Path(directory, "hour.wav"), "w", SAMPLE_RATE, len(recording)) as file:
            while file.frames < 3600 * SAMPLE_RATE:
                file.write(recording.T)
        start = time.process_time()
        result = identify(path, speakers)[0].name
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"an hour of {expected}: {result}, {time.process_time() - start:.1f} CPU s, peak {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--mismatch", metavar="CONDITION", help="also alter this condition's recordings, such as 9dB")
    parser.add_argument("--hour", action="store_true", help="also time an hour-long recording")
    arguments = parser.parse_args()
    corpus = read_chime(arguments.corpus)
    speakers, seconds = zip(*(enrol(name, paths) for name, paths in corpus.training.items()), strict=True)
    print(f"{len(speakers)} speakers; enrolment takes {np.median(seconds):.2f} CPU s")
    conditions = sorted({mixture.condition for mixture in corpus.mixtures}, key=lambda name: parse_snr(name) or 0)
    groups = {name: [mixture for mixture in corpus.mixtures if mixture.condition == name] for name in conditions}
    start = time.process_time()
    rates = {
        name: measure_accuracy(mixtures, speakers, lambda recording: recording) for name, mixtures in groups.items()
    }
    for name, (first, accepted) in (rates | {"mean": np.mean([*rates.values()], axis=0)}).items():
        print(f"{name}: first {first:.1%}, and accepted {accepted:.1%}")
    print(f"{(time.process_time() - start) / len(corpus.mixtures):.2f} CPU s a recording")
    for name, change in MISMATCHES.items() if arguments.mismatch else ():
        print(f"{arguments.mismatch}, {name}: {measure_accuracy(groups[arguments.mismatch], speakers, change)[0]:.1%}")
    if arguments.hour:
        time_one_hour(corpus.mixtures, speakers)


if __name__ == "__main__":
    main()
