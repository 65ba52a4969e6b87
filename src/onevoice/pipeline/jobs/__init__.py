"""One module for each kind of job, with a function `run_job(job)`. A job's key covers only its own module's code."""
