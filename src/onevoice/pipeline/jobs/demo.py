"""The job that generates the synthetic demo corpus."""

from onevoice.corpus.demo import write_demo
from onevoice.io.files import list_files
from onevoice.pipeline.job import Job


def run_job(job: Job) -> None:
    write_demo(job.directory)
    job.outputs += list_files(job.directory)
