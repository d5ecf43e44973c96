#!/usr/bin/env bash
# Builds core with Clang and libc++, and runs its tests for aarch64 under qemu: portability.sh WORK_FOLDER.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
mkdir -p "$1"
work=$(realpath "$1")
sysroot=$work/sysroot
install_build_packages clang-22 lld-22 libc++-22-dev libc++abi-22-dev qemu-user

# Debian's arm64 packages are unpacked apart, since several cannot be installed beside this machine's.
make_sysroot() {
    local package options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Dir::State="$work/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$work/apt")
    mkdir -p "$work"/apt/{lists,archives}/partial "$sysroot"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends \
        libstdc++-12-dev libgtest-dev libgmock-dev "${core_libraries[@]}"
    for package in "$work"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$sysroot"
    done
    find "$sysroot" -type l -lname '/*' -printf '%l\0%p\0' | while IFS= read -rd '' target && IFS= read -rd '' link; do
        ln -sfn "$sysroot$target" "$link"
    done
    ln -s hdf5-serial.pc "$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig/hdf5.pc"
    touch "$sysroot/unpacked"
}

common=(-DWEIGHTSCOPE_GUI=OFF -DCMAKE_CXX_COMPILER=clang++-22)

# Debian's C++ libraries are built for libstdc++, so this one is compiled and not linked.
configure development "$work/libc++" "${common[@]}" -DWEIGHTSCOPE_WERROR=ON -DCMAKE_CXX_FLAGS=-stdlib=libc++ \
    -DCMAKE_CXX_FLAGS_DEBUG=
build "$work/libc++" wscope_core

[[ -f $sysroot/unpacked ]] || make_sysroot
export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig
configure development "$work/aarch64" "${common[@]}" -DCMAKE_CXX_FLAGS_DEBUG=-O1 -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER_TARGET=aarch64-linux-gnu \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64
build "$work/aarch64" core_tests
cd "$root"
qemu-aarch64 -cpu neoverse-n1 -L "$sysroot" "$work/aarch64/bin/core_tests" --gtest_brief=1
