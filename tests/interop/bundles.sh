#!/usr/bin/env bash
# Runs the relocatable archives in a root that holds nothing but a static shell: bundles.sh BUILD.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
install_packages busybox-static qmake6
work=$(mktemp -d)
trap 'as_root rm -rf "$work"' EXIT

"$root/scripts/bundle" "$1" "$work/made"
bare=$work/root
mkdir -p "$bare"/{bin,dev,tmp,"home/some one"}
cp /bin/busybox "$bare/bin/"
ln -s busybox "$bare/bin/sh"
ln -s busybox "$bare/bin/readlink"
for archive in "$work"/made/*.tar.gz; do
    tar -C "$bare/home/some one" -xzf "$archive"
done
cp "$root/tests/fixtures/corpus/pt-state-dict/model.pt" "$bare/tmp/"

inside() { as_root env -i HOME=/tmp PATH=/bin LANG=C.UTF-8 QT_QPA_PLATFORM=offscreen "$(command -v chroot || echo /usr/sbin/chroot)" "$bare" "$@"; }
inside "/home/some one/wscope/wscope" convert /tmp/model.pt /tmp/out.safetensors --dtype bfloat16
"$1/bin/wscope" convert "$bare/tmp/model.pt" "$work/out.safetensors" --dtype bfloat16 --quiet
as_root cmp "$work/out.safetensors" "$bare/tmp/out.safetensors"

# The window has started and stayed up if it is the timeout that ends it.
status=0
inside /bin/busybox timeout -s TERM 4 "/home/some one/weightscope/weightscope" /tmp/model.pt || status=$?
((status == 143))
echo "Both archives run in a bare root."
