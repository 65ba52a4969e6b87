"""Train the shipped speaker embedding, with every tenth speaker held out. The same command resumes.

python tools/train_speaker_embedding.py SPEECH_DIRECTORY NOISE_DIRECTORY CHECKPOINT_DIRECTORY

Each file of SPEECH_DIRECTORY is one speaker.
"""

import logging
import sys
from pathlib import Path

import numpy as np

from onevoice.core.arrays import normalize_rms
from onevoice.enhancement.embedding.network import EMBEDDING_NETWORK
from onevoice.enhancement.embedding.training import train_embedding
from onevoice.enhancement.network_file import save_network
from onevoice.enhancement.training.sources import load_noise, split_held_out
from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files

STEPS = 3500
MAX_NOISE_MINUTES = 200


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    speech_paths, noise_paths = (sorted(find_audio_files(Path(directory))) for directory in sys.argv[1:3])
    clips = [normalize_rms(read_audio(path)[:1]).astype(np.float16) for path in speech_paths]
    speech = [clip for index, clip in enumerate(clips) if index % 10 != 5], clips[5::10]
    noise = load_noise([read_audio(path) for path in noise_paths], MAX_NOISE_MINUTES, 1, np.random.default_rng(0))
    save_network(EMBEDDING_NETWORK, train_embedding(speech, split_held_out(noise), STEPS, Path(sys.argv[3])))


if __name__ == "__main__":
    main()
