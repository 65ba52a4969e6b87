"""What the seconds around an utterance gain, on a stand-in in the layout of CHiME-2's embedded recordings.

python benchmarks/context.py CORPUS NOISE_DIRECTORY

CORPUS, in CHiME's layout, gives the training set and the clean utterances. Each is embedded at 0 dB SNR in two noise
sources that go on before and after it.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import ONEVOICE, measure_command

from onevoice.augmentation.rir import convolve_rir, simulate_stereo_rir
from onevoice.core.arrays import SAMPLE_RATE, compute_rms, normalize_rms, subsample_evenly
from onevoice.corpus.layouts import read_corpus
from onevoice.io.audio import read_audio, write_wav
from onevoice.io.discovery import find_audio_files

CONTEXT_SECONDS = 3
UTTERANCE_COUNT = 48


def write_embedded_corpus(source: Path, noises: list[Path], directory: Path) -> None:
    references = sorted({mixture.reference for mixture in read_corpus(source).mixtures})
    rng, margin, lines = np.random.default_rng(0), CONTEXT_SECONDS * SAMPLE_RATE, []
    for index, path in enumerate(subsample_evenly(references, UTTERANCE_COUNT)):
        clean = read_audio(path)
        speech = np.pad(clean, ((0, 0), (margin, margin)))
        dry = (np.resize(read_audio(noises[i])[0], (1, speech.shape[1])) for i in rng.integers(len(noises), size=2))
        noise = sum(normalize_rms(convolve_rir(each, simulate_stereo_rir(rng))) for each in dry)
        noise *= compute_rms(clean) / compute_rms(noise[:, margin:-margin])
        write_wav(directory / f"devel/embedded/recording{index}.wav", speech + noise)
        write_wav(directory / "devel/reverberated" / path.name.removeprefix("s"), clean)
        lines.append(f"{path.stem} recording{index} {margin} {clean.shape[1]}\n")
    (directory / "train").symlink_to(next(source.rglob("train")).resolve())
    (directory / "annotationFiles/devel").mkdir(parents=True)
    (directory / "annotationFiles/devel/0dB_embeddedAnnotations16000.lst").write_text("".join(lines))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_embedded_corpus(Path(sys.argv[1]), find_audio_files(Path(sys.argv[2])), Path(name, "corpus"))
        for seconds in (0, CONTEXT_SECONDS):
            options = ["--methods", "noisy,lsa,mdp,pretrained,spatial", "--set", f"context_seconds={seconds}"]
            measure_command([*ONEVOICE, "run", "--corpus", "corpus", *options], Path(name))
            means = pd.read_csv(Path(name, "results/latest/scores.csv")).groupby("method", sort=False).sdr.mean()
            print(f"{seconds} s of context, mean SDR in dB:", means.round(1).to_dict())


if __name__ == "__main__":
    main()
