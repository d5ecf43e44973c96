#!/usr/bin/env bash
# Converts a sharded checkpoint through a real one-node Slurm, killing one task on the way: slurm.sh WSCOPE.
# It needs root, and listens on loopback only.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
wscope=$(realpath "$1")
[[ $(id -u) == 0 ]] || exec sudo "$0" "$wscope"
install_packages slurmctld slurmd slurm-client munge iproute2 procps

# In a network of its own, which has nothing but loopback, under a name that resolves there.
if [[ ${2:-} != inside ]]; then
    exec unshare --net --uts "$0" "$wscope" inside
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, the resolver takes IPv4 to be absent.
hostname localhost

work=$(mktemp -d)
chmod 755 "$work"
daemons=()
finish() {
    local status=$?
    ((status == 0)) || tail -n 15 "$work"/*.log "$work"/slurm-*.out >&2 || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
    exit "$status"
}
trap finish EXIT
cd "$work"

# await DESCRIPTION COMMAND...
await() {
    local deadline=$((SECONDS + 90))
    while ((SECONDS < deadline)); do
        "${@:2}" && return
        sleep 0.2
    done
    echo "Timed out waiting until $1." >&2
    return 1
}
node_is_idle() { [[ $(sinfo -h -o %t 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue -h) ]]; }

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=cpu Nodes=localhost State=UP
CONF
head -c 128 /dev/urandom >munge.key
chmod 600 munge.key
munged --foreground --force --key-file=munge.key --socket="$work/munge.socket" --pid-file=munge.pid \
    --seed-file=munge.seed 2>munge.log &
daemons+=($!)
await "munge is up" test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
daemons+=($!)
slurmd -D -N localhost >slurmd.log 2>&1 &
daemons+=($!)
await "the node is idle" node_is_idle

# A ZeRO-3 checkpoint with one tensor grown, so that every part has work and one lasts long enough to be killed.
source=$root/tests/fixtures/corpus/zero-stage3-bf16/checkpoint
echo '{"format": "weightscope-recipe", "version": 1, "steps": [
  {"op": "pad", "key": "master.up.weight", "axis": 0, "size": 20000000, "value": 0.25}]}' >"my recipe.json"
options=(--recipe "my recipe.json" --dtype bfloat16 --max-shard-size 440MB --rename "^model\.=>it's.")
"$wscope" convert "$source" single "${options[@]}" --quiet

"$wscope" convert "$source" whole "${options[@]}" --quiet --slurm 3 --sbatch=--partition=cpu
await "the first export is done" queue_is_empty
diff -r single whole

# Task 2 is stopped as soon as it starts to write, and then killed through Slurm.
"$wscope" convert "$source" mended "${options[@]}" --quiet --threads 1 --slurm 3 --sbatch=--partition=cpu \
    --sbatch=--hold --json >jobs.json
array=$(grep -oP '"array_job": "\K\d+' jobs.json)
last=$(grep -oP '"finish_job": "\K\d+' jobs.json)
scontrol release "${array}_2"
deadline=$((SECONDS + 60))
until compgen -G '.mended.wscope-partial/*/journal-2-of-3' >/dev/null; do ((SECONDS < deadline)); done
for process in $(pgrep -x wscope); do
    if [[ $(readlink "/proc/$process/cwd") == "$work" ]]; then kill -STOP "$process"; fi
done
scancel --signal=KILL --full "${array}_2"
scontrol release "${array}_1,${array}_3,$last"
await "the second export has failed" queue_is_empty
grep -q 'part 2/3 is missing' "slurm-$last.out"
test ! -e mended

sbatch --quiet --wait --partition=cpu --wrap="${wscope@Q} convert ${source@Q} mended ${options[*]@Q} --part 2/3"
"$wscope" convert "$source" mended "${options[@]}" --quiet --finish --verify
diff -r single mended
echo "slurm: 2 passed, 0 failed"
