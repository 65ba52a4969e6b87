"""A recording of somebody who is not enrolled is given no name."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import assert_success, get_error_line, run_onevoice
from speech import load_utterance, make_noise

from onevoice import InputError, enhance, enrol, identify
from onevoice.io.audio import read_audio


def test_command_exits_with_1_for_a_speaker_who_is_not_enrolled(speakers, tmp_path):
    for voice in ("john", "cori"):
        soundfile.write(tmp_path / f"{voice}.wav", load_utterance(voice, 0, 2).T, 16_000)
    assert (
        "none of them"
        not in assert_success(run_onevoice("identify", tmp_path / "john.wav", "--speakers", speakers)).stdout
    )
    result = run_onevoice("identify", tmp_path / "cori.wav", "--speakers", speakers)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, f"{tmp_path / 'cori.wav'}: is none of them")
    line = get_error_line(
        run_onevoice("enhance", "john.wav", "cori.wav", "--speaker", speakers, "-o", "out", cwd=tmp_path)
    )
    assert "cori.wav: is none of the speakers" in line
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["john.wav"]


def test_single_speaker_is_accepted_only_for_their_own_speech(john, example, tmp_path):
    recordings = [example[1], load_utterance("ljspeech", 0, 2).T, make_noise(48_000).T]
    assert [identify(each, john, 16_000)[0].accepted for each in recordings] == [True, False, False]
    shutil.copy(john, tmp_path)
    with pytest.raises(InputError, match="none of the speakers"):
        enhance(recordings[1], tmp_path, 16_000)


def test_many_speaker_files_with_duplicates_give_the_same_result_and_whole_speakers(speakers, example, tmp_path):
    for index in range(6):
        shutil.copy(speakers / ("john.npz" if index < 3 else "ljspeech.npz"), tmp_path / f"{index}.npz")
    matches = identify(example[1], tmp_path, 16_000)
    assert [(each.name, each.accepted) for each in matches[:2]] == [("john", True), ("john", False)]
    expected = enhance(example[1], speakers / "john.npz", 16_000)
    np.testing.assert_array_equal(enhance(example[1], matches[0].speaker, 16_000), expected)


def test_real_talkers(shared_data):
    talkers = sorted(path for path in (shared_data / "librispeech").iterdir() if path.is_dir())
    enrolled = [enrol(path / "train", name=path.name) for path in talkers[::2]]
    correct_count = 0
    for index, path in enumerate(talkers):
        best = identify(read_audio(min(Path(path, "devel").iterdir())).T, enrolled, 16_000)[0]
        correct_count += (best.name if best.accepted else None) == (None if index % 2 else path.name)
    assert correct_count >= 0.9 * len(talkers)
