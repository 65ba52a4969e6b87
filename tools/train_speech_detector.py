"""Train the classifier with which `onevoice enrol` refuses music and noise, and print its held-out errors.

python tools/train_speech_detector.py SPEECH_DIRECTORY NOISE_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from onevoice.augmentation.noise import add_noise
from onevoice.augmentation.rir import convolve_rir, simulate_mono_rir
from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.enrolment import remove_pauses
from onevoice.enhancement.speech_detector import DETECTOR_PATH, WINDOW_SAMPLES, compute_detector_features
from onevoice.io.archive import save_archive
from onevoice.io.audio import read_blocks
from onevoice.io.discovery import find_audio_files

HELD_OUT_STEP = 8


def compute_examples(path: Path, is_speech: bool, noises: list[Array], rng: np.random.Generator) -> list[Array]:
    """Return the features of windows of the file at `path`, at other speeds, in rooms, and for speech in noise."""
    block, rate = next(read_blocks(path, 30))
    clean, examples = resample_audio(block[:1], rate, SAMPLE_RATE), []
    for _ in range(2):
        audio = resample_audio(clean, round(SAMPLE_RATE * np.exp(rng.uniform(-0.2, 0.25))), SAMPLE_RATE)
        audio = convolve_rir(audio, simulate_mono_rir(rng)) if rng.random() < 0.5 else audio
        if is_speech and rng.random() < 0.5:
            audio = add_noise(audio, np.resize(noises[rng.integers(len(noises))], audio.shape), rng.uniform(8, 30))
        samples = remove_pauses(audio)[0]
        starts = range(0, len(samples) - WINDOW_SAMPLES // 2, WINDOW_SAMPLES if is_speech else WINDOW_SAMPLES // 2)
        examples += [compute_detector_features(np.resize(samples[start:], WINDOW_SAMPLES)) for start in starts]
    noises += [] if is_speech else [clean[0, : 5 * SAMPLE_RATE]]
    return examples


def main() -> None:
    rng, noises, splits = np.random.default_rng(0), [], ([], [])
    for is_speech, directory in ((False, sys.argv[2]), (True, sys.argv[1])):
        for index, path in enumerate(find_audio_files(Path(directory))):
            splits[index % HELD_OUT_STEP == 0].extend(
                (x, is_speech) for x in compute_examples(path, is_speech, noises, rng)
            )
    (features, labels), (held_out, held_out_labels) = (map(np.array, zip(*split, strict=True)) for split in splits)
    mean, std = features.mean(axis=0), features.std(axis=0)
    model = MLPClassifier((48,), alpha=0.1, max_iter=60, random_state=0).fit((features - mean) / std, labels)
    is_wrong = model.predict((held_out - mean) / std) != held_out_labels
    print(f"Held-out windows: {is_wrong[held_out_labels].mean():.1%} of speech missed, ", end="")
    print(f"{is_wrong[~held_out_labels].mean():.1%} of noise accepted")
    (hidden, output), (hidden_bias, bias) = model.coefs_, model.intercepts_
    weights = {
        "hidden": hidden / std[:, None],
        "hidden_bias": hidden_bias - mean / std @ hidden,
        "output": output[:, 0],
    }
    save_archive(
        DETECTOR_PATH,
        "speech detector",
        1,
        {},
        {x: y.astype(np.float32) for x, y in (weights | {"bias": bias}).items()},
    )


if __name__ == "__main__":
    main()
