# shellcheck shell=bash
# What scripts/run, scripts/test and .ci/run share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

as_root() {
    if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so install the equivalents of these yourself: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        echo "Installing ${missing[*]}" >&2
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
}

core_libraries=(libblosc-dev libboost1.81-dev libcli11-dev libcurl4-openssl-dev libdeflate-dev libeigen3-dev libfmt-dev
    libhdf5-dev libhwy-dev libpcre2-dev libprotozero-dev libpugixml-dev libre2-dev libsnappy-dev libssl-dev libzstd-dev
    nlohmann-json3-dev zlib1g-dev)

install_build_packages() {
    install_packages g++ cmake ninja-build ccache pkg-config ca-certificates "${core_libraries[@]}" \
        qt6-base-dev qt6-svg-dev qt6-qpa-plugins libqcustomplot-dev libgl-dev fonts-dejavu-core "$@"
}

# configure PRESET FOLDER [CMAKE_OPTION...]. A folder that plain CMake made keeps its generator.
configure() {
    local preset=$1 folder=$2 generator=(-G Ninja)
    shift 2
    [[ -f $folder/CMakeCache.txt ]] && generator=()
    cmake -S "$root" --preset "$preset" -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
}

# build FOLDER [TARGET...]
build() {
    local folder=$1
    shift
    cmake --build "$folder" --parallel "$(nproc)" ${1:+--target "$@"}
}

# run_tests FOLDER [CTEST_OPTION...]
run_tests() {
    QT_QPA_PLATFORM=offscreen ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}
