"""Every kind of file comes out at its full length, or is reported. The `ffmpeg` program writes and checks them."""

import io
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import assert_success, run_onevoice
from speech import load_utterance

from onevoice import enhance, enhance_files
from onevoice.core.errors import InputError
from onevoice.io.audio import read_audio, read_native_audio, write_wav
from onevoice.metrics.lag import find_lag

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="the ffmpeg program is not installed")
SECONDS = 6


def run_ffmpeg(*arguments, **options):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def measure_duration(path):
    audio, rate = read_native_audio(path)
    return audio.shape[1] / rate


def read_timeline(path):
    """The sound, from the time at which the picture starts."""
    probe = [
        "ffprobe",
        "-v",
        "error",
        "-select_streams",
        "v",
        "-show_entries",
        "stream=start_time",
        "-of",
        "json",
        path,
    ]
    start = float(json.loads(subprocess.check_output(probe))["streams"][0]["start_time"])
    padding = ["-af", "aresample=16000:async=1:first_pts=0:min_hard_comp=0.001"]
    return np.frombuffer(run_ffmpeg("-copyts", "-i", path, *padding, "-f", "f32le", "-"), np.float32)[
        round(start * 16_000) :
    ]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "original.wav"
    write_wav(path, 4 * load_utterance("john", 0, 6)[:1, : SECONDS * 16_000])
    return path


@pytest.mark.parametrize(
    "options",
    [
        *(
            f"a.{x}"
            for x in ["wav", "flac", "mp3", "ogg", "oga", "opus", "aiff", "caf", "w64", "mka", "webm", "aac", "wma"]
        ),
        *("-movflags faststart a.m4a", "-c:a alac -movflags faststart alac.m4a", "-rf64 always rf64.wav"),
    ],
)
def test_whole_file_is_read_and_a_cut_one_is_reported(original, tmp_path, options):
    run_ffmpeg("-i", original, *options.split(), cwd=tmp_path)
    path = tmp_path / options.split()[-1]
    assert measure_duration(path) == pytest.approx(SECONDS, abs=0.1 if path.suffix in (".aac", ".wma") else 0.02)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match=f"{path.name}: .*cut off"):
        read_native_audio(path)


@pytest.mark.parametrize("options", ["wav", "flac", "mp3 -q:a 4", "aiff", "au", "caf", "w64", "matroska", "ogg"])
def test_file_that_was_written_to_a_pipe(original, tmp_path, options):
    (tmp_path / "piped").write_bytes(run_ffmpeg("-i", original, "-f", *options.split(), "-"))
    assert measure_duration(tmp_path / "piped") == pytest.approx(SECONDS, abs=0.1)


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "opus", "aac", "wav"])
@pytest.mark.parametrize("second", ["", "-ar 48000 -ac 2"])
def test_joined_files(original, tmp_path, suffix, second):
    if suffix == "wav" and second:
        second = "-metadata title=other"
    run_ffmpeg("-i", original, f"a.{suffix}", *second.split(), f"b.{suffix}", cwd=tmp_path)
    (path := tmp_path / f"c.{suffix}").write_bytes(b"".join((tmp_path / f"{x}.{suffix}").read_bytes() for x in "ab"))
    assert measure_duration(path) == pytest.approx(2 * SECONDS, abs=0.25)


@pytest.mark.parametrize("declared", [0, 1000])
def test_wav_whose_sizes_were_never_updated(original, tmp_path, declared):
    soundfile.write(path := tmp_path / "a.wav", read_audio(original)[0], 16_000, "PCM_16")
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = (x.to_bytes(4, "little") for x in (declared and declared + 36, declared))
    path.write_bytes(content)
    assert measure_duration(path) == SECONDS


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("channel_count", [1, 3, 8, 12])
def test_samples_equal_libsndfiles(tmp_path, subtype, channel_count):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, (5000, channel_count)), 8000, subtype)
    expected = soundfile.read(tmp_path / "a.wav", always_2d=True)[0].T
    for media in (tmp_path / "a.wav", (tmp_path / "a.wav").read_bytes()):  # a file's content always goes through PyAV
        np.testing.assert_allclose(read_native_audio(media)[0], expected, atol=1e-6)


def test_compressed_surround_keeps_its_channel_order(original, tmp_path):
    run_ffmpeg("-i", original, "-af", "pan=7.1|FC=c0", tmp_path / "a.m4a")
    assert np.flatnonzero(read_audio(tmp_path / "a.m4a").std(axis=1) > 1e-3).tolist() == [2]


def test_playlist_opens_nothing(original, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        shutil.copy(original, tmp_path / "local.wav")
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{url}\n#EXT-X-ENDLIST\n")
        (tmp_path / "b.wav").write_text("ffconcat version 1.0\nfile local.wav\n")
        for path in (tmp_path / "a.m3u8", tmp_path / "b.wav", Path(url)):
            with pytest.raises(InputError):
                read_audio(path)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "mts", "avi"])
def test_video_keeps_its_picture_and_stays_in_sync(original, john, tmp_path, suffix):
    source, output = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    picture = ["-f", "lavfi", "-i", f"testsrc=size=64x48:rate=10:duration={SECONDS}"]
    run_ffmpeg(*picture, "-itsoffset", 0 if suffix == "avi" else 0.5, "-i", original, "-ar", 48_000, source)
    assert [outcome.fault for outcome in enhance_files(source, john, output, method="noisy")] == [""]
    before, after = (run_ffmpeg("-i", x, "-an", "-fps_mode", "passthrough", "-f", "md5", "-") for x in (source, output))
    assert before == after
    before, after = (read_timeline(path) for path in (source, output))
    assert np.abs(after).max() > 0.1
    assert abs(find_lag(before, after)) <= 32  # 2 ms


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "m4a", "ogg", "opus", "aiff"])
def test_tags_and_length_are_kept(original, john, tmp_path, suffix):
    source, output = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    broadcast = ["-write_bext", "1", "-metadata", "time_reference=172800000"] if suffix == "wav" else []
    run_ffmpeg("-i", original, "-metadata", "title=Zoë's talk", *broadcast, source)
    enhance_files(source, john, output, method="noisy")
    printed = subprocess.run(["ffprobe", output], capture_output=True, text=True, check=True).stderr
    assert "Zoë's talk" in printed
    assert ("172800000" in printed) == (suffix == "wav")
    assert measure_duration(output) == pytest.approx(measure_duration(source), abs=1e-4)
    assert find_lag(read_audio(source)[0], read_audio(output)[0]) == 0


def test_directory_yields_every_recording_and_names_the_rest(original, john, tmp_path):
    (tmp_path / "in").mkdir()
    run_ffmpeg(
        "-i", original, "a.caf", "b.w64", "-f", "mov", "c.qta", "d.wma", "-f", "wav", "e.unknown", cwd=tmp_path / "in"
    )
    (tmp_path / "in/notes.txt").write_text("not audio")
    result = assert_success(
        run_onevoice("enhance", "in", "--speaker", john, "-o", "out", "--method", "noisy", cwd=tmp_path)
    )
    assert sorted(os.listdir(tmp_path / "out")) == ["a.caf", "b.w64", "c.qta.wav", "d.wma.wav", "e.unknown.wav"]  # noqa: PTH208
    assert "notes.txt" in result.stderr


def test_python_takes_array_likes_and_file_objects(original, john):
    samples = np.round(read_audio(original)[0] * 128) / 128
    expected, content = enhance(samples, john, 16_000, method="noisy"), io.BytesIO()
    soundfile.write(content, samples, 16_000, "FLOAT", format="WAV")
    forms = [
        (samples * 2.0 ** (8 * np.dtype(x).itemsize - 1)).astype(x) for x in (np.int8, np.int16, np.int32, np.int64)
    ]
    forms += [
        (samples * 128 + 128).astype(np.uint8),
        samples.tolist(),
        forms[1].tolist(),
        io.BytesIO(content.getvalue()),
    ]
    for form in forms:
        assert enhance(form, john, 16_000, method="noisy") == pytest.approx(expected, abs=1e-6)
