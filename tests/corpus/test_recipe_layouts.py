"""Kaldi, lhotse, LibriMix and CHiME-2's embedded recordings, and the segments that they list."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from speech import load_utterance

from onevoice.core.arrays import compute_rms
from onevoice.corpus.layouts import read_corpus
from onevoice.corpus.metadata import AudioMetadataCache
from onevoice.corpus.validation import validate_corpus
from onevoice.io.audio import read_audio, write_wav
from onevoice.io.excerpt import Excerpt, cut_recording, to_excerpt
from onevoice.io.export import export_audio
from onevoice.io.recipe_lists import parse_audio_entry

LHOTSE = Path(__file__).with_name("lhotse")  # written by lhotse itself


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "audio").mkdir()
    for seed, (name, channel_count) in enumerate([("clean", 1), ("meeting", 2), ("close", 1)]):
        noise = np.random.default_rng(seed).uniform(-0.5, 0.5, (96_000, channel_count))
        soundfile.write(tmp_path / f"audio/{name}.wav", noise, 16_000)
    return tmp_path


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_valid_corpus(path):
    corpus = read_corpus(path)
    assert validate_corpus(corpus, AudioMetadataCache(Path("absent"))) == []
    return corpus


def check_meeting(corpus, recipe, has_references):
    meeting, close = (read_audio(recipe / f"audio/{name}.wav") for name in ("meeting", "close"))
    first, second = corpus.mixtures
    assert [(x.split, x.speaker, x.transcript) for x in corpus.mixtures] == [
        ("devel", "anna", "Good morning"),
        ("devel", "anna", ""),
    ]
    np.testing.assert_array_equal(read_audio(first.path), meeting[:, 8000:40_000])
    np.testing.assert_array_equal(read_audio(second.path), meeting[1:, 52_000:92_000])
    np.testing.assert_array_equal(read_audio(corpus.training["anna"][0]), read_audio(recipe / "audio/clean.wav"))
    if has_references:
        np.testing.assert_array_equal(read_audio(second.reference), close[:, 52_000:92_000])


def test_kaldi(recipe):
    train = {"wav.scp": "t0 flac -c -d -s audio/clean.wav |\n", "utt2spk": "t0 anna\n"}
    dev = {
        "wav.scp": "m\taudio/meeting.wav\r\n",
        "segments": "u0 m 0.5 2.5\n\nu1 m 3.25 5.75 1\n",
        "spk1.scp": "m audio/close.wav",
    }
    write_files(recipe / "data/train_clean", train)
    write_files(recipe / "data/dev", dev | {"utt2spk": "u0 anna\nu1 anna\n", "text": "u0 Good morning\nu1\n"})
    check_meeting(read_valid_corpus(recipe / "data"), recipe, has_references=True)


@pytest.mark.parametrize("form", ["separate", "cuts"])
def test_lhotse(recipe, form):
    check_meeting(read_valid_corpus(shutil.copytree(LHOTSE / form, recipe / "manifests")), recipe, form == "cuts")


@pytest.mark.parametrize(
    ("command", "channels"),
    [
        ("cat {}", ()),
        ("/opt/sph2pipe -f wav -p -c 2 {}", (1,)),
        ("sox {} -t wav - remix 1", (0,)),
        ("ffmpeg -v 0 -i {} -f wav -", ()),
    ],
)
def test_command_that_only_decodes_is_read_as_its_file(command, channels):
    assert to_excerpt(parse_audio_entry(command.format("'/a b.sph'") + " |", Path())) == Excerpt(
        (Path("/a b.sph"),), channels=channels
    )


@pytest.mark.parametrize(
    "command",
    ["touch marker", "sox a.wav -t wav - speed 1.1", "cat a.wav | sox - -t wav -", "cat $(touch marker)", "cat 'a"],
)
def test_any_other_command_is_named_and_never_run(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"dev/wav.scp": f"first {command} |", "dev/utt2spk": "first anna"})
    ((message, _),) = read_corpus(tmp_path).errors
    assert "wav.scp: first: " in message
    assert "never run" in message
    assert not (tmp_path / "marker").exists()


def test_manifest_with_segments_channel_files_and_own_enrolments(recipe):
    header = "speaker;role;path;start;end;enrolment;reference\n"
    write_files(
        recipe,
        {"list.csv": header + "anna;dev;audio/clean.wav | audio/close.wav;0,5;0:02;audio/meeting.wav;audio/close.wav"},
    )
    (mixture,) = read_valid_corpus(recipe / "list.csv").mixtures
    expected = np.vstack([read_audio(recipe / f"audio/{name}.wav") for name in ("clean", "close")])[:, 8000:32_000]
    np.testing.assert_array_equal(read_audio(mixture.path), expected)
    assert (mixture.utterance, mixture.enrolment) == ("clean_0.5-2", recipe / "audio/meeting.wav")
    for span, cause in [("2;1", "not after"), ("soon;", "must be seconds"), ("5;9", "beyond")]:
        write_files(recipe, {"list.csv": header + f"anna;dev;audio/clean.wav;{span};audio/meeting.wav;"})
        assert cause in validate_corpus(read_corpus(recipe / "list.csv"), AudioMetadataCache(Path("absent")))[0]


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.opus", "a.m4a", "a.sph", "a.aiff", "a.mka"])
def test_segment_equals_the_same_span_of_the_whole_file(tmp_path, name):
    speech = 4 * load_utterance("john", 0, 8)
    write_wav(tmp_path / "original.wav", speech)
    export_audio(tmp_path / name, [speech], 16_000, tmp_path / "original.wav")
    whole = read_audio(tmp_path / name)
    for start in (0.3, 4.0, 9.123):
        expected = whole[:, round(start * 16_000) : round((start + 2) * 16_000)]
        # AAC's noise substitution is random, so it depends on where decoding starts.
        assert compute_rms(
            read_audio(cut_recording(tmp_path / name, start, start + 2)) - expected
        ) < 0.02 * compute_rms(expected)


def test_librimix_with_and_without_an_enrolment_list(tmp_path):
    names, split = ["1-1-0_2-1-0", "2-1-1_1-1-1"], tmp_path / "Libri2Mix/wav8k/min/dev"
    write_files(split, {f"{x}/{name}.wav": "" for x in ("mix_both", "mix_single", "s1", "s2") for name in names})

    def list_rows():
        mixtures = read_corpus(tmp_path).mixtures
        return [
            (x.condition, x.speaker, x.reference.parent.name, str(x.enrolment.relative_to(split))) for x in mixtures
        ]

    assert list_rows()[:2] == [
        ("mix_both", "1", "s1", "s2/2-1-1_1-1-1.wav"),
        ("mix_both", "2", "s2", "s1/2-1-1_1-1-1.wav"),
    ]
    assert len(list_rows()) == 6
    lines = [f"{name} {utterance} s1/listed" for name in names for utterance in name.split("_")]
    write_files(split, {"map_mixture2enrollment": "\n".join(lines)})
    assert {row[3] for row in list_rows()} == {"s1/listed.wav"}
