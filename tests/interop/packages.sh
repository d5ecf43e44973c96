#!/usr/bin/env bash
# Installs the Debian packages, and a plain CMake build of a clone, and does the main job with each outside the
# checkout: packages.sh BUILD_FOLDER. The packages are removed again.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
built=$(realpath "$1")
install_packages git dpkg-dev file desktop-file-utils appstream shared-mime-info

work=$(mktemp -d)
trap 'as_root dpkg --purge weightscope wscope >/dev/null 2>&1; rm -rf "$work"' EXIT
cp -r "$root/resources/sample-run" "$work/run"
cd "$work"

# main_job PREFIX
main_job() {
    local wscope=$1/bin/wscope status=0
    "$wscope" convert run/step-300 model --preset inference --dtype bfloat16 --verify --overwrite --quiet
    "$wscope" diff run/step-300 model --left-root model --quiet >diff.txt
    grep -q 'exactly a cast' diff.txt
    "$wscope" audit run/step-400 --quiet >audit.txt || status=$?
    ((status == 1))
    grep -q NaN audit.txt
    # The window is still running when it is told to stop.
    HOME=$work XDG_CACHE_HOME='' QT_QPA_PLATFORM=offscreen timeout 2 "$1/bin/weightscope" run/step-300 model || status=$?
    ((status == 124))
    zgrep -q 'max\\-shard\\-size' "$1/share/man/man1/wscope.1.gz"
    # shellcheck disable=SC2016  # For the inner shell.
    bash -c 'source "$1/share/bash-completion/completions/wscope"; COMP_WORDS=(wscope convert --dry) COMP_CWORD=2
        _wscope "$1/bin/wscope" --dry convert; [[ ${COMPREPLY[*]} == --dry-run ]]' - "$1"
}

cpack --config "$built/CPackConfig.cmake" -B "$work/debs" >cpack.log
[[ $(dpkg-deb --field debs/wscope_*.deb Depends) != *qt* ]]
as_root dpkg --path-include='/usr/share/man/*' --install debs/*.deb >dpkg.log
desktop-file-validate /usr/share/applications/weightscope.desktop
grep -q 'application/x-safetensors' /usr/share/mime/globs2
appstreamcli validate --no-net /usr/share/metainfo/app.weightscope.weightscope.metainfo.xml
main_job /usr

git clone --quiet "$root" clone
# The same flags as the tested build, so that ccache has every object.
cmake -S clone -B clone/build -G Ninja --log-level=WARNING -DWEIGHTSCOPE_WERROR=ON >cmake.log
cmake --build clone/build --parallel "$(nproc)" >>cmake.log
cmake --install clone/build --prefix "$work/prefix" >>cmake.log
rm -rf clone
main_job "$work/prefix"
echo "packages: 2 passed, 0 failed"
