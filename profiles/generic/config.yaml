# Any scheduler with a submit command. Copy this directory and adapt the command, or give it on the command line:
#   onevoice run --profile generic -- --cluster-generic-submit-cmd 'bsub -n {threads} -M {resources.mem_mb}'
executor: cluster-generic
cluster-generic-submit-cmd: "qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb -l walltime=0:{resources.runtime}:0"
# It lets the main process notice a job that the scheduler has killed.
jobscript: jobscript.sh
jobs: 100
# Each retry gets more memory and time.
retries: 2
latency-wait: 60
# A speaker's stages and scoring are one submission, and three speaker models are another.
cores: 2
group-components: [learn=3]
