"""The options that select what a run does. The settings of a stage are declared in its module."""

from typing import Any

from onevoice.core.settings import Settings, section, setting
from onevoice.metrics.detection import TARGET_PRIOR
from onevoice.verification.settings import TRAINING_NOISES, VERIFIER_SYSTEMS, System, TrainingNoise


@section("")
class RunOptions(Settings):
    """What to run. Paths are relative to this file's directory."""

    corpus: str | None = setting(
        None, "A CHiME, Kaldi, lhotse or LibriMix directory, or a CSV manifest. With none, the demo."
    )
    splits: tuple[str, ...] = setting((), "devel, test or both. With none, devel if the corpus has it.")
    speakers: tuple[str, ...] = setting((), "Only these speakers, like [1, 2]. With none, all.")
    methods: tuple[str, ...] = setting(
        (),
        "Any of noisy, beamformer, wiener, stsa, lsa, mdp, pretrained, spatial, neural and your plug-ins'. With none, "
        "all that need no extra, and speaker files that serve every command.",
    )
    plugins: tuple[str, ...] = setting((), "Python files that declare methods or metrics of your own.")
    context_seconds: float = setting(0.0, "Methods also get this much audio on each side of a segment.", ge=0, le=30)
    paper: bool = setting(False, "Add the variant 'paper': Mowlaee and Saeidi's system without our departures.")
    systems: dict[str, str] | None = setting(
        None, "Other systems to score, as {name: directory}. A directory holds <condition>/<utterance>.wav."
    )
    variants: dict[str, dict[str, Any]] | None = setting(
        None, "Named overrides of the settings below, like {gentle: {mdp.gain_floor_db: -10}}."
    )
    sweep: dict[str, Any] | None = setting(
        None, "Run every combination, like {mdp.gain_floor_db: [-30, -20, -10], gmm.components: [64, 512]}."
    )
    sweep_audio: bool = setting(False, "Keep a sweep's audio and intermediates, and not just its scores.")
    metrics: tuple[str, ...] = setting((), "Any of pesq, wer and keywords, which need extras. Plug-ins' are always on.")
    keywords: bool = setting(False, "Also measure CHiME's keyword accuracy. Needs the asr extra.")
    gpus: int = setting(0, "GPUs that the training of neural's network requests from a cluster.", ge=0, le=1)
    name: str | None = setting(None, "Keep this run as results/named/<name>, safe from 'onevoice prune'.")
    compare: tuple[str, ...] = setting((), "Named runs to show beside this one.")


@section("verification")
class VerificationOptions(Settings):
    """The speaker verification experiment. It runs if both lists are named, or are in the corpus directory."""

    enrolment: str | None = setting(None, "A CSV list of speaker, phrase and path; in a corpus directory, enrol.csv.")
    trials: str | None = setting(None, "The same with label and condition; in a corpus directory, trials.csv.")
    systems: tuple[System, ...] = setting(VERIFIER_SYSTEMS, "The systems to compare.")
    training_noises: tuple[TrainingNoise, ...] = setting(TRAINING_NOISES, "Each is used with bsln-mul and with uc.")
    target_prior: float = setting(TARGET_PRIOR, "The prior of a target trial in the detection cost.", gt=0, lt=1)
