"""`enhance` on the rates, lengths and faults that recordings come with."""

import numpy as np
import pytest
import scipy.signal
import soxr
from speech import compute_sdr, load_utterance, make_noise

from onevoice import InputError, Speaker, enhance, enrol
from onevoice.core.arrays import SAMPLE_RATE
from onevoice.dsp.channels import preprocess_channels
from onevoice.enhancement.streaming import enhance_stream
from onevoice.metrics.lag import find_lag

METHODS = ("spatial", "mdp")


def compute_gain(example, voice, channel=0):
    target, mixture = (np.ascontiguousarray(part[:, channel]) for part in example)
    return compute_sdr(target, voice[-len(target) :]) - compute_sdr(target, mixture)


DEFECTS = {
    "mono": lambda x: x[:, 0],
    "identical channels": lambda x: x[:, [0, 0]],
    "dead right": lambda x: x * [1, 0],
    "dead left": lambda x: x[:, [1, 0]] * [1e-4, 1],
    "reversed polarity": lambda x: x * [1, -1],
    "four channels, two unplugged": lambda x: x[:, [0, 0, 1, 1]] * [0, 1, 0, 1],
    "offset": lambda x: x + np.array([0.3, -0.2]),
    "clipping": lambda x: np.clip(x, -0.07, 0.07),
    "leading silence": lambda x: np.pad(x, [(SAMPLE_RATE, 0), (0, 0)]),
    "integers": lambda x: (x * 2**15).astype(np.int16),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("defect", DEFECTS)
def test_sdr_improves_despite_recording_defects(john, example, method, defect):
    recording = DEFECTS[defect](example[1])
    voice = enhance(recording, john, SAMPLE_RATE, method=method)
    assert voice.shape == recording.shape[:1]
    assert compute_gain(example, voice) > 3


@pytest.mark.parametrize("method", ["beamformer", "wiener", "stsa", "lsa", *METHODS])
@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_silence_and_the_shortest_clips(john, example, method, rate):
    assert not enhance(np.zeros((rate, 2)), john, rate, method=method).any()
    for length in (1, rate // 100):
        voice = enhance(example[1][5000 : 5000 + length], john, rate, method=method, stereo=True)
        assert voice.shape == (length, 2)
        assert np.isfinite(voice).all()


@pytest.mark.parametrize("rate", [8000, 11_025, 44_100, 96_000])
def test_output_is_time_aligned_at_any_sample_rate(john, example, rate):
    target, mixture = (soxr.resample(part, SAMPLE_RATE, rate) for part in example)
    voice = enhance(mixture, john, rate)
    assert voice.shape == mixture.shape[:1]
    assert find_lag(target[:, 0], voice) == 0
    assert np.std(voice - target[:, 0]) < 0.6 * np.std(mixture[:, 0] - target[:, 0])


def measure_high_band_db(audio, rate):
    return 10 * np.log10(
        np.mean(scipy.signal.sosfilt(scipy.signal.butter(10, 9000, "high", fs=rate, output="sos"), audio) ** 2)
    )


def test_high_band_follows_the_gain_below_it(john, example):
    def extend_bandwidth(audio):  # the octave below 8 kHz, mirrored above it, as fricatives reach up there
        low = soxr.resample(audio, SAMPLE_RATE, 48_000)
        top = scipy.signal.sosfilt(scipy.signal.butter(6, 4000, "high", fs=48_000, output="sos"), low, axis=0)
        return low + top * np.cos(2 * np.pi * np.arange(len(low)) / 3)[:, None]

    clean, noise = extend_bandwidth(example[0]), extend_bandwidth(example[1] - example[0])
    assert measure_high_band_db(enhance(clean, john, 48_000), 48_000) == pytest.approx(
        measure_high_band_db(clean[:, 0], 48_000), abs=3
    )
    assert measure_high_band_db(enhance(noise, john, 48_000), 48_000) < measure_high_band_db(noise[:, 0], 48_000) - 10


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_stereo_keeps_the_direction_and_the_polarity(john, example, method, rate):
    target, mixture = (part * [1, -0.7] for part in example)
    voice = soxr.resample(
        enhance(soxr.resample(mixture, SAMPLE_RATE, rate), john, rate, method=method, stereo=True), rate, SAMPLE_RATE
    )
    for channel in (0, 1):
        assert compute_gain((target, mixture), voice[:, channel], channel) > 3
    assert voice[:, 0] @ voice[:, 1] < 0
    assert np.std(voice[:, 1]) / np.std(voice[:, 0]) == pytest.approx(
        np.std(target[:, 1]) / np.std(target[:, 0]), rel=0.25
    )


@pytest.mark.parametrize("rate", [16_000, 22_050])
@pytest.mark.parametrize("samples_over", [0, 1, 40 * 16_000])
def test_block_boundaries_are_continuous(rate, samples_over):
    audio = np.sin(np.arange(30 * rate + samples_over) * [[0.05], [0.11]]).astype(np.float32)
    segments = enhance_stream(
        np.array_split(audio, 7, axis=1), rate, lambda block: preprocess_channels(block) / 2, stereo=True
    )
    np.testing.assert_allclose(np.concatenate(list(segments), axis=1)[:, 200:-200], audio[:, 200:-200] / 2, atol=2e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"recording": np.zeros((2, SAMPLE_RATE))}, "swapped"),
        ({"recording": np.full(SAMPLE_RATE, np.nan)}, "NaN"),
        ({"recording": np.zeros(0)}, "no samples"),
        ({"rate": None}, "sample rate"),
        ({"channels": [1, 3]}, "from 1 to 2"),
        ({"method": "spacial"}, "did you mean 'spatial'"),
        ({"method": "mdp", "settings": {"mdp.gain_floor": 1}}, "did you mean 'mdp.gain_floor_db'"),
        ({"method": "mdp", "settings": {"mdp.gain_floor_db": 1}}, "less than or equal to 0"),
        ({"method": "mdp", "settings": {"stft.window_ms": 64}}, "unknown mdp setting"),
    ],
)
def test_invalid_arguments_raise_input_error(john, change, cause):
    with pytest.raises(InputError, match=cause):
        enhance(**{"recording": np.zeros((SAMPLE_RATE, 2)), "speaker": john, "rate": SAMPLE_RATE} | change)


def test_long_recording_gets_the_same_samples_on_one_core_and_on_two(john, example, monkeypatch):
    mixture = np.resize(example[1], (31 * 16_000, 2))
    monkeypatch.setattr("onevoice.core.parallel.count_cores", lambda: 2)
    voices = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        voices.append(enhance(mixture, john, 16_000))
    assert np.array_equal(*voices)


def test_enrolment_leaves_pauses_out_and_rejects_too_little():
    speech = load_utterance("john", 0, 4)
    paused = np.pad(speech, [(0, 0), (0, 10 * SAMPLE_RATE)])
    speaker = enrol(soxr.resample((paused + make_noise(paused.shape[1]) / 300).T, SAMPLE_RATE, 44_100), 44_100)
    assert speaker.speech_seconds == pytest.approx(speech.shape[1] / SAMPLE_RATE, abs=0.5)
    for too_little in (paused[:, -11 * SAMPLE_RATE :], make_noise(20 * SAMPLE_RATE)):
        with pytest.raises(InputError, match="needs 4 s"):
            enrol(too_little.T, SAMPLE_RATE)


def test_speaker_file_round_trip_preserves_the_output(example, tmp_path):
    speaker = enrol(load_utterance("john", 1, 5)[0], SAMPLE_RATE, name="John")
    speaker.save(tmp_path / "john.npz")
    assert Speaker.load(tmp_path / "john.npz").name == "John"
    for method in METHODS:
        stored, held = (
            enhance(example[1], each, SAMPLE_RATE, method=method) for each in (tmp_path / "john.npz", speaker)
        )
        np.testing.assert_array_equal(stored, held)
