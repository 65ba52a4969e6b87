"""The word error rate of Whisper (Radford and others 2023), through the `transformers` package."""

from functools import lru_cache
from typing import Any

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array
from onevoice.core.errors import InputError
from onevoice.core.settings import Settings, section, setting
from onevoice.dsp.resampling import resample_audio
from onevoice.metrics.registry import Ratio, metric

WINDOW_SECONDS = 30
TOKENS_PER_SECOND = 12  # three times fast speech; it ends a transcript that repeats itself without end


@section("wer")
class WerSettings(Settings):
    """The recogniser of the metric `wer`."""

    model: str = setting("openai/whisper-small", "A Whisper model's id on the Hugging Face hub, or its directory.")
    language: str = setting("en", "The language of the speech, as a code or a name.")


@metric(name="wer", title="WER (%)", higher_is_better=False, digits=1, extra="wer")
def compute_wer(estimate: Array, rate: int, transcript: str, settings: WerSettings) -> Ratio:
    """Return the word errors, times 100, and the reference words, after Whisper's text normalization."""
    from rapidfuzz.distance import Levenshtein

    processor, model = _load_whisper(settings.model)
    audio, text = resample_audio(estimate, rate, SAMPLE_RATE), ""
    if peak := np.abs(audio).max():
        is_long = len(audio) > WINDOW_SECONDS * SAMPLE_RATE
        padding = {"truncation": False, "padding": "longest"} if is_long else {}
        inputs = processor(
            audio / peak, sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True, **padding
        )
        options = (
            {"language": settings.language, "task": "transcribe"} if model.generation_config.is_multilingual else {}
        )
        limit = 10 + round(TOKENS_PER_SECOND * min(len(audio) / SAMPLE_RATE, WINDOW_SECONDS))
        tokens = model.generate(**inputs, **options, return_timestamps=is_long, max_new_tokens=limit)
        text = processor.batch_decode(tokens, skip_special_tokens=True)[0]
    is_english = settings.language.lower() in ("en", "english")
    normalize = processor.tokenizer.normalize if is_english else processor.tokenizer.basic_normalize
    expected, recognized = (normalize(x).split() for x in (transcript, text))
    return Ratio(100 * Levenshtein.distance(expected, recognized), len(expected))


@lru_cache(maxsize=1)
def _load_whisper(name: str) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.WhisperForConditionalGeneration.from_pretrained(name, use_safetensors=True)
        return transformers.WhisperProcessor.from_pretrained(name), model.float()
    except (OSError, ValueError) as error:
        raise InputError(f"wer.model: cannot load '{name}' ({str(error).splitlines()[0]})") from error
