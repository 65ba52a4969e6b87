# Snakemake applies this profile to every run of the Snakefile beside it.

# Keys in the output paths decide what is stale, and a directory appears only when it is whole.
rerun-triggers: mtime
drop-metadata: true
ignore-incomplete: true
# onevoice takes its own lock, which the system frees after a kill.
nolock: true
# A rule only hands its job to a worker process, so it needs no process of its own.
force-use-threads: true
scheduler: greedy
