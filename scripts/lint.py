#!/usr/bin/env python3
"""Run clang-tidy on the C++ sources: lint.py BUILD_DIR [PATH...].

A file that passed is skipped until it, a project header that it includes, its flags or the settings change.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weightscope-ci" / "tidy"
TIDY = "clang-tidy-22"
COMPILER = "clang++-22"
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def with_headers(source: Path) -> list[Path]:
    found = [source]
    for file in found:
        for name in INCLUDE.findall(file.read_text()):
            candidates = [path for path in (ROOT / name, file.parent / name) if path.is_file()]
            found += [path for path in candidates[:1] if path not in found]
    return found


def split_command(command: str) -> tuple[list[str], Path | None]:
    """Returns the flags that clang needs, and the header that the build precompiles."""
    flags: list[str] = []
    header = None
    # CMake hands a precompiled header to Clang behind -Xclang, and to GCC without it.
    words = (word for word in shlex.split(command)[1:] if word != "-Xclang")
    for word in words:
        if word == "-include":
            header = Path(next(words))
        elif word in ("-o", "-c", "-include-pch"):
            next(words)
        elif word not in ("-Winvalid-pch", "-fpch-deps", "-Wno-restrict", "-Werror"):
            flags.append(word)
    return [*flags, "-Wno-unknown-warning-option", "-Wno-missing-designated-field-initializers"], header


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@functools.cache
def precompile(build: Path, flags: tuple[str, ...], header: Path) -> Path:
    """Parsing Qt and the standard library again for each file would take most of the time.

    Each run makes its own, as an upgrade of any system header spoils it.
    """
    output = build / "tidy" / f"{digest(*flags, header.read_text())}.pch"
    output.parent.mkdir(exist_ok=True)
    options = ["-fpch-instantiate-templates", "-w", "-x", "c++-header"]
    subprocess.run([COMPILER, *flags, *options, header, "-o", output], check=True)
    return output


def passes(source: Path, flags: list[str], stamp: Path) -> bool:
    run = subprocess.run([TIDY, "--quiet", source, "--", *flags], capture_output=True, text=True)
    if run.returncode == 0:
        stamp.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    build = args.build.resolve()
    CACHE.mkdir(parents=True, exist_ok=True)
    settings = (ROOT / ".clang-tidy").read_text() + subprocess.check_output([TIDY, "--version"], text=True)

    total, pending = 0, []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.is_relative_to(build) or not any(source.is_relative_to(path.resolve()) for path in args.paths):
            continue
        total += 1
        flags, header = split_command(entry["command"])
        portable = " ".join(flags).replace(str(build), "").replace(str(ROOT), "")
        stamp = CACHE / digest(settings, portable, *(file.read_text() for file in with_headers(source)))
        if not stamp.exists():
            precompiled = ["-include-pch", str(precompile(build, tuple(flags), header))] if header else []
            pending.append((source, flags + precompiled, stamp))

    with ThreadPoolExecutor(args.jobs) as pool:
        failed = sum(not passed for passed in pool.map(lambda job: passes(*job), pending))
    print(f"clang-tidy: {total} files, {total - len(pending)} unchanged, {failed} with faults")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
