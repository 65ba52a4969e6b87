"""The cached experiment pipeline that the Snakefile runs: configuration, plan, jobs and results."""
