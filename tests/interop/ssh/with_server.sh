#!/usr/bin/env bash
# Runs a command beside a real OpenSSH server on loopback, which it reaches as the host "cluster":
# with_server.sh WSCOPE COMMAND [ARGUMENT...]. WSCOPE_TEST_WIRE names a file that gets each byte of the links.
set -euo pipefail
wscope=$(realpath "$1")
shift
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'kill "${server:-}" 2>/dev/null; rm -rf "$work"' EXIT

port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
ssh-keygen -q -t ed25519 -N '' -f "$work/host"
ssh-keygen -q -t ed25519 -N '' -f "$work/user"
mkdir "$work/home"
cat >"$work/sshd_config" <<END
ListenAddress 127.0.0.1:$port
HostKey $work/host
AuthorizedKeysFile $work/user.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
SetEnv HOME=$work/home XDG_CACHE_HOME=$work/home/.cache
ForceCommand cd && eval "\$SSH_ORIGINAL_COMMAND"
END
cat >"$work/config" <<END
Host cluster
    ProxyCommand python3 $here/relay.py $port $work/wire
    IdentityFile $work/user
    UserKnownHostsFile $work/known_hosts
    StrictHostKeyChecking accept-new
    LogLevel ERROR
END
[[ $(id -u) != 0 ]] || mkdir -p /run/sshd
/usr/sbin/sshd -D -f "$work/sshd_config" -E "$work/log" &
server=$!
for _ in {1..100}; do
    ssh -F "$work/config" cluster true 2>/dev/null && break
    sleep 0.1
done

export WSCOPE_SSH_COMMAND="ssh -F $work/config" WSCOPE_REMOTE_COMMAND=$wscope
export WSCOPE_TEST_WIRE=$work/wire WSCOPE_TEST_HOME=$work/home
"$@"
