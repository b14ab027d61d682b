# Memory, time and GPUs come from each rule, and double on a retry. Add your own partition and
# account with: --default-resources slurm_partition=NAME slurm_account=NAME
# No job asks for more time than the setting hardware.max_hours.
executor: slurm
jobs: 100
cores: 100000  # in all; `max-threads` is for one job
max-threads: 8
retries: 2  # a job that runs out of time after saving some work goes on without using one
keep-going: true
rerun-incomplete: true
latency-wait: 60
slurm-requeue: true  # a pre-empted job resumes from what it had finished
