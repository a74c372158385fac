#!/usr/bin/env bash
# Trains on two hosts that are network namespaces of this script's own, joined by a virtual cable.
#
#   tests/two_hosts.sh PROGRAM MPIRUN
set -euo pipefail
program=$1
mpirun=$2
if [[ ${3:-} != inside ]]; then
  exec timeout --signal KILL 300 unshare --map-root-user --net --uts --mount --pid --fork --kill-child --mount-proc \
    "$0" "$program" "$mpirun" inside
fi

fail() {
  echo "error: $*" >&2
  cat "$scratch/log" >&2
  exit 1
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mount -t tmpfs none /run # Where `ip` keeps the names of namespaces.
hostname first
ip netns add second
ip link add cable type veth peer name cable netns second
ip address add 10.0.0.1/24 dev cable
ip -n second address add 10.0.0.2/24 dev cable
for device in lo cable; do
  ip link set $device up
  ip -n second link set $device up
done

# mpirun calls this in place of ssh, with the host and then a command.
cat >"$scratch/agent" <<'END'
#!/bin/sh
shift
exec ip netns exec second unshare --uts sh -c "hostname second; $*"
END
chmod +x "$scratch/agent"
on_both=("$mpirun" --allow-run-as-root --prtemca plm_ssh_agent "$scratch/agent"
  --host "10.0.0.1,10.0.0.2" --bind-to none --mca pml ob1 --mca btl "self,tcp" -np 2)
train=("$program" train "$(dirname "$0")/../data/stories/animals.txt" --layers 2 --width 128
  --vocab-size 1000 --precision float32 --device cpu --threads 1 --json)
loss() { sed 's/.*"val_loss": *\([0-9.]*\).*/\1/'; }

alone=$("${train[@]}" -o "$scratch/alone" --steps 20 2>"$scratch/log" | loss) || fail "one host failed."
together=$("${on_both[@]}" "${train[@]}" -o "$scratch/together" --steps 20 2>"$scratch/log" | loss) ||
  fail "two hosts failed."
awk "BEGIN { exit !(($alone - $together)^2 < 1e-8) }" || fail "one host reached $alone, and two $together."
received=$(awk '$1 == "cable:" { print $2 }' /proc/net/dev)
((received > 20 * 1000000)) || fail "only $received bytes crossed the cable."

"${on_both[@]}" "${train[@]}" -o "$scratch/stopped" --steps 1000000 2>"$scratch/log" &
until [[ -s $scratch/stopped/metrics.jsonl ]]; do
  kill -0 $! || fail "two hosts failed."
  sleep 0.1
done
kill -USR1 $!
wait $! || true
grep -q "Stopped and saved" "$scratch/log" || fail "SIGUSR1 did not save the run."
echo "Two hosts reached a loss of $together, and one $alone. SIGUSR1 saved the run."
