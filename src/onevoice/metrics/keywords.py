"""CHiME's keyword accuracy: how many of a GRID sentence's letter and digit a recogniser gets right."""

import re
import string
from functools import cache

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, normalize_rms
from onevoice.dsp.resampling import resample_audio
from onevoice.metrics.registry import metric

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
LETTERS = string.ascii_lowercase.replace("w", "")
# The dictionary's first "a" is the article, so the letter gets a word of its own.
LETTER_A, LETTER_A_PHONES = "letter_a", "EY"
SLOTS = (
    ("bin", "lay", "place", "set"),
    ("blue", "green", "red", "white"),
    ("at", "by", "in", "with"),
    (LETTER_A, *LETTERS[1:]),
    DIGITS,
    ("again", "now", "please", "soon"),
)
GRAMMAR = f"#JSGF V1.0; grammar grid; public <sentence> = {' '.join('(' + ' | '.join(slot) + ')' for slot in SLOTS)};"
LEVEL_DB = -30.0


def parse_keywords(utterance: str) -> tuple[str, str] | None:
    """Return the letter and digit that the file stem `utterance` encodes, or None if it is not a GRID sentence.

    >>> parse_keywords("s1_bgaa9a"), parse_keywords("s2_lwwtzs"), parse_keywords("take_3")
    (('a', 'nine'), ('t', 'zero'), None)
    """
    match = re.search(r"(?:^|_)[blps][bgrw][abiw]([a-vx-z])([1-9z])[anps]$", utterance.lower())
    return match and (match[1], DIGITS["z123456789".index(match[2])])


@metric(name="keywords", title="Keyword accuracy (%)", digits=1, extra="asr")
def compute_keyword_accuracy(estimate: Array, rate: int, utterance: str) -> float:
    """Return `KeywordScorer.score` of `estimate` at `rate` Hz."""
    return _get_scorer().score(utterance, resample_audio(estimate, rate, SAMPLE_RATE))


@cache
def _get_scorer() -> "KeywordScorer":
    return KeywordScorer()


class KeywordScorer:
    """pocketsphinx's US English model, constrained to the GRID grammar."""

    def __init__(self) -> None:
        from pocketsphinx import Decoder

        self._decoder = Decoder(
            lm=None, samprate=SAMPLE_RATE, loglevel="FATAL", bestpath=False, beam=1e-80, pbeam=1e-80, wbeam=1e-60
        )
        self._decoder.add_word(LETTER_A, LETTER_A_PHONES, False)
        self._decoder.add_jsgf_string("grid", GRAMMAR)
        self._decoder.activate_search("grid")

    def score(self, utterance: str, audio: Array) -> float:
        """Return the percentage of the keywords of `utterance` recognized in `audio`, or NaN if it has none."""
        if (expected := parse_keywords(utterance)) is None:
            return np.nan
        words = [word.replace(LETTER_A, "a") for word in self._recognize_words(audio)]
        return 50.0 * sum(estimated == word for estimated, word in zip(words[3:5], expected, strict=False))

    def _recognize_words(self, audio: Array) -> list[str]:
        samples = np.clip(normalize_rms(audio, LEVEL_DB) * 2**15, -(2**15), 2**15 - 1).astype("<i2")
        self._decoder.reinit_feat()  # or its noise estimate would carry over from the utterance before
        self._decoder.start_utt()
        self._decoder.process_raw(samples.tobytes(), full_utt=True)
        self._decoder.end_utt()
        hypothesis = self._decoder.hyp()
        return hypothesis.hypstr.split() if hypothesis else []
