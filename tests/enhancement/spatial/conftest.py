from functools import cache

import pytest
from speech import load_utterance

from onevoice.enhancement.speaker import train_speaker


@pytest.fixture(scope="session")
def enrolled():
    """`enrolled(name)` gives a demo voice's models, and `enrolled(name, 1)` those of its left channel."""

    @cache
    def train_models(name, channels=2):
        speech = [load_utterance(name, first)[:channels] for first in range(20, 45)]
        return train_speaker(name, speech, stages=["spatial"]).models

    return train_models
