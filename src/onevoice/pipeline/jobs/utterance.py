"""The job that runs one utterance stage on each of a speaker's mixtures."""

import weakref
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path

import numpy as np

from onevoice.core.arrays import SAMPLE_RATE, Array, fit_length
from onevoice.core.errors import InputError
from onevoice.dsp.chunking import crossfade_stream
from onevoice.dsp.resampling import resample_audio
from onevoice.enhancement.executor import ALL_CHANNELS, Executor, StageCall
from onevoice.enhancement.registry import find_stage
from onevoice.enhancement.stage import Product
from onevoice.enhancement.streaming import BLOCK_SECONDS, OVERLAP_SECONDS, restore_rate
from onevoice.io.audio import read_audio, read_native_audio, read_wav, write_wav
from onevoice.io.excerpt import Recording, to_excerpt
from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.products import MODEL_LABEL, create_stage_call, load_model, load_product, store_product
from onevoice.pipeline.plan import NodeKind

MAX_WHOLE_SECONDS = 120  # a longer mixture is processed in the blocks that `enhance` uses


class Utterance:
    """One mixture of a job. Its products are read from upstream jobs, or else computed in memory.

    Args:
        job: The job.
        label: The mixture's label.
        get_call: Returns the stage of a node.
        get_model: Returns the product of a model's node for this mixture's enrolment.
    """

    def __init__(
        self, job: Job, label: str, get_call: Callable[[str], StageCall], get_model: Callable[[str], Product]
    ) -> None:
        self.label, self._job, self._get_call, self._get_model = label, job, get_call, get_model
        self._seconds = job.get_input("mixtures").files[label].seconds  # 0 for the demo, which a job generates
        self.is_long = self._seconds > MAX_WHOLE_SECONDS
        contexts = job.get_input("contexts") if "contexts" in job.node.inputs and not self.is_long else None
        self._context = contexts.get_path(label) if contexts and label in contexts.files else None
        self._whole_label = f"{label}.context" if self._context else label
        self._whole = None if self.is_long else self._create_executor(self._whole_label, slice(0, None))

    @cached_property
    def native_recording(self) -> tuple[Array, int]:
        """The mixture, shape (channels, samples), and its sample rate."""
        return read_native_audio(self._job.get_input("mixtures").get_path(self.label))

    @cached_property
    def recording(self) -> Array:
        """The mixture at 16 kHz."""
        return resample_audio(*self.native_recording, SAMPLE_RATE)

    @cached_property
    def reference(self) -> Array | None:
        """The clean speech at the first channel, at the mixture's sample rate and length."""
        references = self._job.get_input("references")
        return self._read_counterpart(references.get_path(self.label)) if self.label in references.files else None

    def iterate_products(self, key: str) -> Iterator[tuple[str, slice, Product]]:
        """Yield the label, the samples and the product `key` of the mixture, or of each of its blocks."""
        if self._whole:
            yield self._whole_label, slice(0, None), self._whole.get_value(key)
            return
        size, overlap = BLOCK_SECONDS * SAMPLE_RATE, OVERLAP_SECONDS * SAMPLE_RATE
        for index, start in enumerate(range(0, self.recording.shape[1] - overlap, size - overlap)):
            label, samples = f"{self.label}.block-{index:04d}", slice(start, start + size)
            yield label, samples, self._create_executor(label, samples).get_value(key)

    def compute_audio(self, key: str, store: Callable[[str, Product], object] = lambda *_: None) -> Array:
        """Return the validated audio of the method `key`, shape (samples,). `store` receives its other outputs."""
        name = self._job.plan.nodes[key].name

        def iterate_chunks() -> Iterator[tuple[int, Array]]:
            for label, samples, product in self.iterate_products(key):
                if product.audio.shape != (expected := (len(range(self._input_length)[samples]),)):
                    raise InputError(
                        f"{name} returned {product.audio.shape[-1]} samples for a mixture of {expected[0]}"
                    )
                if not np.isfinite(product.audio).all():
                    raise InputError(f"{name} returned samples that are NaN or infinite")
                store(label, product if self._context else Product(**product.arrays))
                yield samples.start, product.audio

        audio = np.concatenate(list(crossfade_stream(iterate_chunks())))
        if self._context:
            margin = (
                to_excerpt(self._job.get_input("mixtures").get_path(self.label)).start - to_excerpt(self._context).start
            )
            audio = fit_length(audio[round(margin * SAMPLE_RATE) :], self.recording.shape[1])
        return audio

    def get_native_audio(self, key: str) -> Array:
        """Return the estimate `key` at the mixture's sample rate, as `enhance` would write it."""
        plan, (recording, rate) = self._job.plan, self.native_recording
        if (node := plan.nodes[key]).kind == NodeKind.SYSTEM:
            return self._read_counterpart(plan.nodes[node.inputs["files"]].get_path(self.label))
        if node.name == "noisy":
            return recording[0]
        is_stored = key in plan.directories
        audio = read_wav(Path(f"{plan.directories[key]}/{self.label}.wav")) if is_stored else self.compute_audio(key)
        return restore_rate(recording[:2], self.recording[:2], audio[None], rate)[0]

    @cached_property
    def _input(self) -> Array:
        """What the stages process: the mixture at 16 kHz, with its context if it has any."""
        return read_audio(self._context) if self._context else self.recording

    @cached_property
    def _input_length(self) -> int:
        """The length of `_input`, without decoding it where the plan has it exactly."""
        length = self._seconds * SAMPLE_RATE
        return (
            round(length)
            if length and not self._context and abs(length - round(length)) < 1e-3
            else self._input.shape[1]
        )

    def _read_counterpart(self, file: Recording) -> Array:
        (audio, rate), (recording, mixture_rate) = read_native_audio(file), self.native_recording
        return fit_length(resample_audio(audio[0], rate, mixture_rate), recording.shape[1])

    def _create_executor(self, label: str, samples: slice) -> Executor:
        plan, utterance = self._job.plan, weakref.proxy(self)  # a reference cycle would keep the arrays in memory

        def load_value(key: str) -> object:
            if key == utterance._job.key or key not in plan.directories:
                return utterance._input[:, samples] if key == ALL_CHANNELS else None
            if plan.nodes[key].kind == NodeKind.MODEL:
                return utterance._get_model(key)
            product = load_product(plan.directories[key], label)
            if utterance.is_long and find_stage(plan.nodes[key].name).is_method:  # only its joined audio is stored
                product.synthesize = partial(read_wav, Path(f"{plan.directories[key]}/{utterance.label}.wav"), samples)
            return product

        return Executor(self._get_call, load_value)


def iterate_utterances(job: Job) -> Iterator[Utterance]:
    """Yield each mixture of `job`. Those of one enrolment are consecutive, so that its models are loaded once."""
    mixtures, get_call = job.get_input("mixtures"), cache(partial(create_stage_call, job.plan))
    model_labels = dict.fromkeys(mixtures.files, MODEL_LABEL) | {row[0]: row[1] for row in mixtures.rows}
    for model_label, labels in groupby(sorted(model_labels, key=model_labels.__getitem__), model_labels.__getitem__):
        get_model = cache(partial(load_model, job.plan, label=model_label))
        for label in labels:
            job.set_subject(mixtures.files[label].path)
            yield Utterance(job, label, get_call, get_model)


def run_job(job: Job) -> None:
    for utterance in iterate_utterances(job):
        if find_stage(job.node.name).is_method:
            audio = utterance.compute_audio(job.key, partial(store_product, job))
            write_wav(job.add_output(f"{utterance.label}.wav"), audio)
        else:
            for label, _, product in utterance.iterate_products(job.key):
                store_product(job, label, product)
