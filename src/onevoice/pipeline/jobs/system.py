"""The job that copies another system's output into the cache, after checking it for a delay."""

from onevoice.core.arrays import SAMPLE_RATE
from onevoice.core.errors import raise_errors
from onevoice.dsp.resampling import resample_audio
from onevoice.io.audio import write_wav
from onevoice.metrics.lag import describe_lag, find_lag
from onevoice.pipeline.job import Job
from onevoice.pipeline.jobs.utterance import iterate_utterances


def run_job(job: Job) -> None:
    errors = []
    for utterance in iterate_utterances(job):
        (recording, rate), estimate = utterance.native_recording, utterance.get_native_audio(job.key)
        if lag := find_lag(recording[0] if utterance.reference is None else utterance.reference, estimate):
            errors.append(f"{job.get_input('files').get_path(utterance.label)}: {describe_lag(lag, rate)}")
        write_wav(job.add_output(f"{utterance.label}.wav"), resample_audio(estimate, rate, SAMPLE_RATE))
    job.subject = ""
    raise_errors(errors)
