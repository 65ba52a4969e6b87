import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
import soxr
from command import assert_success, get_error_line, run_onevoice
from speech import load_utterance, make_noise

from onevoice import enhance, enhance_files
from onevoice.io.audio import read_audio, read_native_audio, write_wav
from onevoice.metrics.lag import find_lag

FILES = [
    ("a.wav", 8000, "WAV", "PCM_U8"),
    ("Ünï 声.WAV", 96_000, "WAV", "PCM_24"),
    ("deep/er/a.flac", 44_100, "FLAC", "PCM_16"),
    ("a.ogg", 22_050, "OGG", "VORBIS"),
    ("a.opus", 48_000, "OGG", "OPUS"),
    ("a.Mp3", 44_100, "MP3", "MPEG_LAYER_III"),
    ("a.aiff", 32_000, "AIFF", "PCM_32"),
    ("a.sph", 16_000, "NIST", "PCM_16"),
]


def list_file_names(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file())


def test_directory_of_every_format_with_bad_files_among_them(john, example, tmp_path):
    (tmp_path / "in/deep/er").mkdir(parents=True)
    for name, rate, container, encoding in FILES:
        soundfile.write(
            tmp_path / "in" / name, soxr.resample(4 * example[1], 16_000, rate), rate, encoding, format=container
        )
    for name in ("broken.wav", "video.m4a", "notes.txt", "._a.wav"):
        (tmp_path / "in" / name).write_text("not audio")
    result = run_onevoice("enhance", "in", "--speaker", john, "-o", "out", cwd=tmp_path)
    errors = [line for line in result.stderr.splitlines() if line.startswith("onevoice:")]
    assert (result.returncode, len(errors)) == (2, 2)
    assert "broken.wav" in errors[0]
    assert "in/video.m4a: cannot be read" in errors[1]
    assert list_file_names(tmp_path / "out") == sorted(name for name, *_ in FILES)
    for name, rate, *_ in FILES:
        (observed, _), (voice, voice_rate) = (read_native_audio(tmp_path / side / name) for side in ("in", "out"))
        assert (voice.shape, voice_rate) == ((1, observed.shape[1]), rate), name
        assert find_lag(observed[0], voice[0]) == 0, name


def test_command_and_python_give_the_same_samples(john, example, tmp_path):
    write_wav(tmp_path / "in.wav", example[1].T)
    options = ["--method", "mdp", "--set", "mdp.gain_floor_db=-9", "--channels", "2,1"]
    assert_success(run_onevoice("enhance", "in.wav", "--speaker", john, "-o", "out.wav", *options, cwd=tmp_path))
    expected = enhance(example[1][:, ::-1], john, 16_000, method="mdp", settings={"mdp.gain_floor_db": -9})
    np.testing.assert_array_equal(read_audio(tmp_path / "out.wav")[0], expected)


@pytest.mark.parametrize("name", ["out.wav", "out.flac", "out.ogg"])
def test_loud_output_is_attenuated_not_clipped(john, example, tmp_path, name):
    write_wav(tmp_path / "in.wav", 50 * example[1].T)
    enhance_files(tmp_path / "in.wav", john, tmp_path / name)
    voice = read_audio(tmp_path / name)[0]
    assert np.abs(voice).max() < 1
    assert np.corrcoef(voice, enhance(example[1], john, 16_000))[0, 1] > 0.99


def test_nothing_is_overwritten_by_accident(john, example, tmp_path):
    for name in ("a/x.wav", "b/x.wav", "a/inner/x.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_wav(tmp_path / name, example[1].T[:, :4000])
    source, before = tmp_path / "a/x.wav", (tmp_path / "a/x.wav").read_bytes()
    (tmp_path / "link.wav").symlink_to(source)

    def list_errors(recordings, output, force=True):
        return [each.fault for each in enhance_files(recordings, john, tmp_path / output, method="wiener", force=force)]

    for recordings, output in [
        (source, "a/x.wav"),
        (source, "link.wav"),
        (source.parent, "a"),
        (source.parent, "a/inner"),
    ]:
        assert all("inputs are never overwritten" in error for error in list_errors(recordings, output))
    first, second = list_errors([source, tmp_path / "b/x.wav"], "both")
    assert not first
    assert "would share the output" in second
    assert "--force" in list_errors(source, "both/x.wav", force=False)[0]
    assert list_errors(source, "both/x.wav") == [""]
    assert {(tmp_path / name).read_bytes() for name in ("a/x.wav", "a/inner/x.wav")} == {before}


def test_errors_are_one_line_that_says_what_to_do(john, example, tmp_path):
    soundfile.write(tmp_path / "in.wav", example[1], 44_100)
    for arguments, remedy in [
        (["--speaker", john, "-o", "out.opus"], "at 44100 Hz; end the name with .wav"),
        (["--speaker", john, "-o", "out.xyz"], "end the name with one of .wav"),
        (["--speaker", "in.wav", "-o", "out.wav"], "in.wav: not a onevoice speaker file"),
        (["--speaker", john, "-o", "out.wav", "--method", "neural"], "neural"),
        (["--speaker", john], "--output"),
    ]:
        assert remedy in get_error_line(run_onevoice("enhance", "in.wav", *arguments, cwd=tmp_path))
    assert list_file_names(tmp_path) == ["in.wav"]


def test_speaker_directory_reports_the_selected_speaker(speakers, tmp_path):
    for voice in ("john", "ljspeech"):
        target = load_utterance(voice, 0)
        write_wav(tmp_path / f"{voice[0]}.wav", target + make_noise(target.shape[1]) / 3)
    printed = assert_success(run_onevoice("enhance", ".", "--speaker", speakers, "-o", "out", cwd=tmp_path)).stdout
    assert "j.wav: chose john" in printed
    assert "l.wav: chose ljspeech" in printed


@pytest.mark.parametrize("files", [1, 3])
def test_ctrl_c_leaves_no_half_written_file(john, example, tmp_path, files):
    for index in range(files):
        soundfile.write(tmp_path / f"{index}.wav", np.tile(example[1], (300, 1)), 16_000)
    command = [
        sys.executable,
        "-m",
        "onevoice",
        "enhance",
        *sorted(tmp_path.iterdir()),
        "--speaker",
        john,
        "-o",
        "out/",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "out").exists():
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert list_file_names(tmp_path / "out") == []


def test_help_shows_an_example_and_imports_nothing_heavy():
    check = "import sys; from onevoice.cli import build_parser; build_parser(); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
    for command in ([], *([name] for name in ("enrol", "enhance", "score", "mix", "run", "init", "prune"))):
        assert "\n  onevoice " in assert_success(run_onevoice(*command, "--help")).stdout
