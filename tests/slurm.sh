#!/usr/bin/env bash
# Starts a one-node SLURM that sees only loopback, runs a small study through the profile, checks
# that GPUs went to the right jobs, and stops it. Needs root, and Debian's slurm-wlm and munge.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=${BIN:-$root/.venv/bin}

if [ "${1:-}" != isolated ]; then
  # When the first process of a PID namespace ends, so do the daemons and any job.
  exec unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$0" isolated
fi

work=$(mktemp -d)
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name resolution wants an address besides 127.0.0.1

mkdir "$work"/{etc,state,spool}
cat >"$work/etc/slurm.conf" <<CONF
ClusterName=loopback
SlurmctldHost=localhost
SlurmUser=root
SlurmdUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=localhost CPUs=2 RealMemory=256000 Gres=gpu:1
PartitionName=all Nodes=localhost Default=YES
CONF
echo "Name=gpu File=/dev/null" >"$work/etc/gres.conf"
printf 'CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n' >"$work/etc/cgroup.conf"
mount --bind "$work/etc" /etc/slurm  # the executor does not pass SLURM_CONF on

mungekey --create --keyfile "$work/munge.key"
munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
  --pid-file "$work/munged.pid" --log-file "$work/munged.log" --seed-file "$work/munged.seed"
slurmctld
slurmd -N localhost
timeout 60 bash -c 'until sinfo --noheader --format %T | grep -qx idle; do sleep 1; done'

"$bin/python" "$root/tests/study.py" "$work/study" 2>/dev/null
cd "$work/study"
HF_HUB_OFFLINE=1 timeout 1800 "$bin/vcflow" run results/sub1/metrics.json --profile slurm \
  --configfile study.yaml --config 'hardware={gpus: 1}' 'training={use_pretraining: false}' \
  --max-threads 2 --retries 0 --slurm-no-account --slurm-status-command squeue \
  --slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1 \
  >"$work/run.log" 2>&1 || { tail -n 30 "$work/run.log" .snakemake/slurm_logs/*/*/*.log; exit 1; }

squeue --noheader --states all --Format 'State:12,tres-per-job:20,Comment:120' >"$work/jobs"
grep -Eq 'COMPLETED +gres.gpu.1 +rule_train_decoder' "$work/jobs"
grep -Eq 'COMPLETED +N/A +rule_prepare' "$work/jobs"
grep -q retrieval_top1 results/sub1/metrics.json
echo "SLURM ran $(wc -l <"$work/jobs") jobs, $(grep -c gpu "$work/jobs") of them with a GPU"
