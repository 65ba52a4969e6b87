"""How a method copes with what users' recordings do to it, on a corpus in CHiME's layout with a 0 dB condition.

python benchmarks/robustness.py CORPUS [--method M] [--network FILE] [--mixtures N] [--room surrey_A] [--only WORD...]

The rows with a moved speaker need the dry speech and the room responses that the corpus was built from (`--data`).
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pyroomacoustics

from onevoice.core.arrays import SAMPLE_RATE, Array, compute_rms, fit_length
from onevoice.corpus.chime import read_chime
from onevoice.corpus.model import parse_snr
from onevoice.corpus.room import spatialize_audio
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.enrolment import EnrolmentSettings, collect_speech
from onevoice.enhancement.executor import run_method
from onevoice.enhancement.network_file import load_network
from onevoice.enhancement.registry import resolve_stages
from onevoice.enhancement.speaker import train_speaker
from onevoice.enhancement.stage import Product
from onevoice.io.audio import read_audio
from onevoice.io.text_table import Table, format_number
from onevoice.metrics.bss_eval import BssEval

Change = Callable[[Array], Array]
Models = Callable[[str], Mapping[str, Product]]
Row = tuple[str, float, str]  # what was measured, its value, and the promise
CHANGED_ENROLMENT_FILES = 100
BLOCK_SECONDS = 30


@dataclass(frozen=True)
class Case:
    speaker: str
    utterance: str
    voice: Array
    noise: Array

    @property
    def mixture(self) -> Array:
        return self.voice + self.noise

    def apply_change(self, change: Change) -> "Case":
        return replace(self, voice=change(self.voice), noise=change(self.noise))

    def replace_noise(self, noise: Array) -> "Case":
        """With other noise, looped to fit, at 0 dB."""
        noise = noise.take(np.arange(self.voice.shape[-1]), axis=-1, mode="wrap")
        return replace(self, noise=noise * (compute_rms(self.voice) / compute_rms(noise)))

    def compute_sdr(self, estimate: Array) -> float:
        return float(BssEval(self.voice[0]).score(estimate)[0])

    def compute_gain(self, estimate: Array) -> float:
        return self.compute_sdr(estimate) - self.compute_sdr(self.mixture[0])


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.corpus = options, read_chime(options.corpus)
        self.shared = {"network": load_network(options.network)} if options.network else {}
        self.default = self.enrol_speakers(lambda recording: recording, files=None)

    def select_cases(self, snr_db: float | None, count: int) -> list[Case]:
        """An evenly spread choice of mixtures, in order of speaker; None takes every SNR."""
        mixtures = [
            each for each in self.corpus.mixtures if each.reference and snr_db in (None, parse_snr(each.condition))
        ]
        mixtures.sort(key=lambda each: (each.speaker, each.utterance))
        cases = []
        for index in np.unique(np.linspace(0, len(mixtures) - 1, count).astype(int)):
            selected, voice = mixtures[index], read_audio(mixtures[index].reference)
            cases.append(Case(selected.speaker, selected.utterance, voice, read_audio(selected.path) - voice))
        return cases

    @cached_property
    def cases(self) -> list[Case]:
        return self.select_cases(0, self.options.mixtures)

    def enrol_speakers(
        self, change: Change, files: int | None = CHANGED_ENROLMENT_FILES, seconds: float = 2400
    ) -> Models:
        stages = [name for name, stage in resolve_stages([self.options.method]).items() if stage.scope == "speaker"]

        @cache
        def get_models(speaker: str) -> Mapping[str, Product]:
            recordings = (change(read_audio(path)) for path in self.corpus.training[speaker][:files])
            speech, _ = collect_speech(recordings, EnrolmentSettings())
            enough = np.searchsorted(np.cumsum([segment.shape[-1] for segment in speech]), seconds * SAMPLE_RATE) + 1
            return train_speaker(speaker, speech[:enough], stages=stages).models

        return get_models

    def enhance(self, recording: Array, speaker: str, models: Models | None = None) -> Array:
        products = {**(models or self.default)(speaker), **self.shared}
        result = np.atleast_2d(run_method(self.options.method, recording, products, {}))[0]
        if len(result) != recording.shape[-1] or not np.isfinite(result).all():
            raise SystemExit(f"{self.options.method} gave NaN or the wrong length for {recording.shape} samples")
        return result

    def measure_gains(self, cases: Sequence[Case], models: Models | None = None) -> Array:
        return np.array([case.compute_gain(self.enhance(case.mixture, case.speaker, models)) for case in cases])

    def measure_gain_after(self, change: Change) -> float:
        return self.measure_gains([case.apply_change(change) for case in self.cases]).mean()


def limit_bandwidth(recording: Array) -> Array:
    return fit_length(
        resample_audio(resample_audio(recording, SAMPLE_RATE, SAMPLE_RATE // 2), SAMPLE_RATE // 2, SAMPLE_RATE),
        recording.shape[-1],
    )


def join_cases(cases: Sequence[Case]) -> Case:
    return replace(cases[0], voice=np.hstack([c.voice for c in cases]), noise=np.hstack([c.noise for c in cases]))


def group_cases(cases: Sequence[Case]) -> list[list[Case]]:
    return [list(group) for _, group in groupby(cases, lambda case: case.speaker)]


def check_level(bench: Bench) -> Iterator[Row]:
    default = bench.measure_gains(bench.cases)
    yield "Gain, as recorded", default.mean(), ""
    for decibels in (-30, 20):
        gains = bench.measure_gains(
            [case.apply_change(partial(np.multiply, 10 ** (decibels / 20))) for case in bench.cases]
        )
        yield f"Largest change of SDR at {decibels:+} dB of level", np.abs(gains - default).max(), "under 0.2"


def check_clean(bench: Bench) -> Iterator[Row]:
    for name, channels, promise in (("clean input", 2, "20"), ("clean left channel", 1, "")):
        sdrs = [case.compute_sdr(bench.enhance(case.voice[:channels], case.speaker)) for case in bench.cases]
        yield f"Median SDR of {name}", np.median(sdrs), promise
        yield f"Lowest SDR of {name}", min(sdrs), ""


def check_channels(bench: Bench) -> Iterator[Row]:
    yield "Gain, left channel alone", bench.measure_gain_after(lambda recording: recording[:1]), "3"
    yield "Gain, channels swapped", bench.measure_gain_after(lambda recording: recording[::-1]), "3"


def check_enrolment(bench: Bench) -> Iterator[Row]:
    yield (
        "Gain, enrolled in mono",
        bench.measure_gains(bench.cases, bench.enrol_speakers(lambda speech: speech[:1])).mean(),
        "3",
    )
    yield "Gain, enrolled at 8 kHz", bench.measure_gains(bench.cases, bench.enrol_speakers(limit_bandwidth)).mean(), ""
    yield (
        "Gain, enrolled from 10 s",
        bench.measure_gains(bench.cases, bench.enrol_speakers(np.asarray, seconds=10)).mean(),
        "",
    )


def check_moved(bench: Bench) -> Iterator[Row]:
    speakers, room = sorted(bench.options.data.glob("speech/*")), bench.options.data / "rooms" / bench.options.room

    def move_speaker(azimuth: int, case: Case) -> Case:
        dry = next((speakers[int(case.speaker[1:]) - 1] / "devel").glob(case.utterance.split("_", 1)[1] + ".*"))
        return replace(
            case, voice=spatialize_audio(read_audio(dry), read_audio(room / f"az{azimuth:+04}.wav"))
        ).replace_noise(case.noise)

    if len(speakers) != len(bench.corpus.training):
        yield "Gain, moved: needs the corpus's dry speech in --data", np.nan, "3"
        return
    for degrees, promise in ((15, ""), (45, "3")):
        cases = [move_speaker(degrees * (-1) ** index, case) for index, case in enumerate(bench.cases)]
        yield f"Gain, moved by {degrees} degrees", bench.measure_gains(cases).mean(), promise
    long = [join_cases(group) for group in group_cases([move_speaker(45, case) for case in bench.cases])]
    yield "Gain, moved by 45 degrees, joined", bench.measure_gains(long).mean(), "3"


def check_spacing(bench: Bench) -> Iterator[Row]:
    """The corpus's left channels, played again in a simulated room with the speaker well to one side."""
    room = pyroomacoustics.ShoeBox((6, 5, 2.7), fs=SAMPLE_RATE, materials=pyroomacoustics.Material(0.4), max_order=17)
    room.add_microphone_array(np.array([[2.5, 2.0, 1.2], [3.5, 2.0, 1.2]]).T)
    for position in ([1.6, 3.0, 1.3], [3.1, 3.7, 1.3], [4.9, 2.9, 1.1], [3.8, 0.6, 1.5]):
        room.add_source(position)
    room.compute_rir()
    target_rir, *interferer_rirs = (
        np.array([left[:4000], right[:4000]], np.float32) for left, right in zip(*room.rir, strict=True)
    )
    cases = [
        replace(case, voice=spatialize_audio(case.voice[:1], target_rir)).replace_noise(
            spatialize_audio(case.noise[:1], interferer_rirs[index % 3])
        )
        for index, case in enumerate(bench.cases)
    ]
    yield (
        "Gain, microphones 1 m apart",
        bench.measure_gains(
            cases, bench.enrol_speakers(lambda speech: spatialize_audio(speech[:1], target_rir))
        ).mean(),
        "3",
    )


def check_defects(bench: Bench) -> Iterator[Row]:
    yield "Gain, recorded at 8 kHz", bench.measure_gain_after(limit_bandwidth), ""
    yield (
        "Gain, after 1.5 s of digital silence",
        bench.measure_gain_after(lambda part: np.pad(part, ((0, 0), (24_000, 0)))),
        "",
    )
    clipped = [
        replace(case, noise=case.mixture.clip(*np.quantile(case.mixture, [0.025, 0.975])) - case.voice)
        for case in bench.cases
    ]
    yield "Gain, with 5% of samples clipped", bench.measure_gains(clipped).mean(), ""
    first = bench.cases[0]
    yield "Peak of enhanced digital silence", np.abs(bench.enhance(0 * first.voice, first.speaker)).max(), "0"
    clip = first.mixture[:, SAMPLE_RATE // 2 :][:, : SAMPLE_RATE // 100]
    yield (
        "Level change of a 10 ms clip",
        20 * np.log10(compute_rms(bench.enhance(clip, first.speaker)) / compute_rms(clip[0])),
        "finite",
    )


def check_absent(bench: Bench) -> Iterator[Row]:
    """The noise of each speaker's mixtures, joined, in blocks as `enhance` takes them."""
    drops = []
    for group in group_cases(bench.select_cases(0, len(bench.corpus.mixtures))):
        noise = join_cases(group).noise[:, : 60 * SAMPLE_RATE]
        blocks = np.array_split(noise, -(-noise.shape[-1] // (BLOCK_SECONDS * SAMPLE_RATE)), axis=-1)
        result = np.concatenate([bench.enhance(block, group[0].speaker) for block in blocks])
        drops.append(20 * np.log10(compute_rms(noise[0]) / compute_rms(result)))
    yield "Drop of up to a minute without the speaker", np.mean(drops), "15"
    yield "The same, for the worst speaker", min(drops), "15"


def check_long(bench: Bench) -> Iterator[Row]:
    for name, cases in (("at 0 dB", bench.cases), ("at all SNRs", bench.select_cases(None, bench.options.mixtures))):
        differences, spent = [], 0.0
        for group in group_cases(cases):
            whole = join_cases(group)
            apart = np.concatenate([bench.enhance(case.mixture, case.speaker) for case in group])
            start = time.process_time()
            together = bench.enhance(whole.mixture, whole.speaker)
            spent += time.process_time() - start
            differences.append(whole.compute_sdr(together) - whole.compute_sdr(apart))
        yield f"Joined less apart, {name}", np.mean(differences), "-0.5"
    yield (
        "CPU milliseconds per second of joined audio",
        1000 * SAMPLE_RATE * spent / join_cases(cases).voice.shape[-1],
        "50",
    )


def check_interferers(bench: Bench) -> Iterator[Row]:
    """Two enrolled speakers in one position, with each of their models."""
    groups, gains, right = group_cases(bench.cases), [], []
    for own, others in zip(groups, groups[1:] + groups[:1], strict=True):
        for case, other in zip(own, others, strict=False):
            first = case.replace_noise(other.voice)
            second = replace(other, voice=first.noise, noise=first.voice)
            for expected, unexpected in ((first, second), (second, first)):
                result = bench.enhance(expected.mixture, expected.speaker)
                gains.append(expected.compute_gain(result))
                right.append(expected.compute_sdr(result) > unexpected.compute_sdr(result))
    yield "Gain against another speaker in the same position", np.mean(gains), "4"
    yield "Percentage in which the named speaker prevails", 100 * np.mean(right), ""


CHECKS = {name.removeprefix("check_"): function for name, function in globals().items() if name.startswith("check_")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--method", default="spatial")
    parser.add_argument("--network", type=Path, help="the network file, for the method neural")
    parser.add_argument("--mixtures", type=int, default=40, help="how many each row takes")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--room", default="surrey_A", help="the room that the corpus was built in")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=CHECKS)
    options = parser.parse_args()
    if "network" in resolve_stages([options.method]) and not options.network:
        parser.error(f"{options.method} needs --network")
    bench = Bench(options)
    rows = [
        (name, format_number(value, 2), promise)
        for check in options.only
        for name, value, promise in CHECKS[check](bench)
    ]
    title = (
        f"{options.method} on {options.corpus.name}, {len(bench.cases)} mixtures at 0 dB; SDR, gains and levels in dB"
    )
    print(Table(title, ("Check", "Measured", "Promise"), rows).to_text())


if __name__ == "__main__":
    main()
