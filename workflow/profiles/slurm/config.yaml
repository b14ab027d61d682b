# Memory, time and GPUs come from each rule, and double on a retry. Add your own partition and
# account with: --default-resources slurm_partition=NAME slurm_account=NAME
executor: slurm
jobs: 100
cores: 100000  # in all; `max-threads` is for one job
max-threads: 8
retries: 2
keep-going: true
rerun-incomplete: true
latency-wait: 60
slurm-requeue: true  # a pre-empted job resumes from what it had finished
