#!/usr/bin/env python3
"""Fuzz the parsers with libFuzzer under ASan and UBSan, seeded from the corpus.

An input that finds a fault lands in tests/fuzz/regressions/TARGET/, where core_tests replays it.
"""

import argparse
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "tests" / "fixtures" / "corpus"
LARGEST_SEED = 40_000
SEEDS = {
    "pickle": ["pt-*/*.p*"],
    "zip": ["pt-*/*.p*", "xla-device*/*.pt"],
    "tar": ["../seeds/*.pth"],
    "safetensors": ["st-*/*.safetensors"],
    "gguf": ["gguf-*/*.gguf"],
    "numpy": ["np?-*/*.np?", "../seeds/*.npy"],
    "dcp": ["dcp-mixed-entries/*/.metadata"],
    "dcp-zstd": ["dcp-zstd/*/__0_0.distcp"],
    "dcp-fragment": ["dcp-safetensors-shards/*/*"],
    "shard-index": ["hf-sharded/*/*.index.json"],
    "config": ["hf-*/*/config.json"],
    "offload": ["offload-*/*/index.json"],
    "zero-model": ["zero-stage3-fp32/*/*/*model_states.pt"],
    "zero-optimizer": ["zero-stage2-fp32/*/*/*optim_states.pt"],
    "rank-file": ["ranks-hybrid/*/*.pt"],
    "flax": ["../frameworks/flax-*/*.msgpack", "../frameworks/orbax-0.4-*/checkpoint/checkpoint"],
    "onnx": ["../frameworks/*onnx-*/*.onnx"],
    "pt2": ["../frameworks/pt2-*/*.pt2"],
    "tensorflow": ["../frameworks/tf-*/run/*.index"],
    "ocdbt": ["../seeds/*.ocdbt"],
    "orbax-tree": ["../frameworks/orbax-*/checkpoint/_METADATA"],
    "zarr2": ["../frameworks/variant-zarr2-*/*/*/.zarray"],
    "zarr3": ["../frameworks/variant-zarr3-*/*/*/zarr.json"],
    "blosc": ["../frameworks/variant-zarr2-*/*/blosc/0.0"],
    "recipe": ["../recipes/*.json"],
    "events": ["../seeds/events.*"],
    "quantization": ["../quantized/*/model/config.json"],
    "ssh": [],
}


def seeds_of(target: str) -> Iterator[bytes]:
    if target == "ssh":
        # Zeros are an empty message of any kind, at one of these lengths.
        yield from (bytes([kind]) + bytes(length) for kind in range(9) for length in range(1, 80))
    for path in sorted(path for pattern in SEEDS[target] for path in CORPUS.glob(pattern)):
        if target == "pickle" and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from (archive.read(name) for name in archive.namelist() if name.endswith("data.pkl"))
        else:
            yield path.read_bytes()


def build(folder: Path, compiler: str, jobs: int) -> None:
    settings = {
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_CXX_FLAGS": "-O1 -gline-tables-only -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS",
        "WEIGHTSCOPE_SANITIZE": "address,undefined",
        "WEIGHTSCOPE_GUI": "OFF",
        "WEIGHTSCOPE_TESTS": "ON",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", str(ROOT), "-B", str(folder), "-G", "Ninja", *definitions], check=True)
    subprocess.run(["ninja", "-C", str(folder), f"-j{jobs}", "fuzzer"], check=True)


def fuzz(folder: Path, target: str, seconds: int) -> bool:
    inputs, faults = folder / "inputs" / target, ROOT / "tests" / "fuzz" / "regressions" / target
    for place in (inputs, faults):
        place.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seed for seed in seeds_of(target) if len(seed) <= LARGEST_SEED):
        (inputs / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=2048", f"-artifact_prefix={faults}/"]
    command = [str(folder / "bin" / "fuzzer"), *options, "-report_slow_units=1000", str(inputs)]
    environment = os.environ | {"FUZZ_TARGET": target}
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, errors="replace")
    lines = run.stderr.splitlines()
    print(f"{target}: " + "\n".join(lines[-80:] if run.returncode else lines[-1:]), flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(SEEDS), metavar="TARGET", help=", ".join(SEEDS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "fuzz")
    parser.add_argument("--compiler", default="clang++-22")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="compilers, and then targets, at once")
    args = parser.parse_args()
    build(args.build.resolve(), args.compiler, args.jobs)
    with ThreadPoolExecutor(args.jobs) as pool:
        return int(not all(list(pool.map(lambda name: fuzz(args.build.resolve(), name, args.seconds), args.targets))))


if __name__ == "__main__":
    sys.exit(main())
