# Slurm, through the `slurm` extra. Copy this directory to name a partition or an account:
#   default-resources: {slurm_partition: short, slurm_account: speech}
executor: slurm
jobs: 100
# Each retry gets more memory and time.
retries: 2
latency-wait: 60
# A speaker's stages and scoring are one submission, and three speaker models are another. Each runs on one core.
cores: 2
group-components: [learn=3]
