import numpy as np
import pytest
from speech import list_utterances, make_noise

from onevoice.io.audio import read_audio
from onevoice.io.discovery import find_audio_files
from onevoice.metrics.keywords import KeywordScorer

pytest.importorskip("pocketsphinx", reason="the asr extra is not installed")


def test_clean_chime_speech_is_mostly_recognised(shared_data):
    scorer, paths = KeywordScorer(), find_audio_files(shared_data / "chime1_devel_clean")[::20]
    assert np.mean([scorer.score(path.stem, read_audio(path)[0]) for path in paths]) > 70


def test_keyword_score_is_independent_of_previous_utterances():
    scorer, paths = KeywordScorer(), list_utterances("john")[:6]
    first = [scorer.score(path.stem, read_audio(path)[0]) for path in paths]
    in_noise = [scorer.score(path.stem, make_noise(30_000)[0]) for path in paths]
    assert [scorer.score(path.stem, read_audio(path)[0]) for path in paths] == first
    assert np.mean(in_noise) < 30 < 60 < np.mean(first)
    assert np.isnan(scorer.score("no_grid_sentence", read_audio(paths[0])[0]))
