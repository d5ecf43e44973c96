"""Time jobs on storage that answers slowly, and on 64 threads: many_readers.py BUILD DIR [JOB...] [--runs N].

DIR comes from make_inputs.py, and BUILD has the tests. A preloaded library adds 2 ms to each read and each opening,
and counts the processor time under locks. Each job must give the same result every way.
"""

import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

OUT = Path("out.safetensors")
GOAL = 1.5
JOBS = {
    "audit-f32": ["audit", "f32.safetensors", "--json"],
    "audit-dcp": ["audit", "dcp", "--json"],
    "stats-bf16": ["stats", "bf16.safetensors", "--json"],
    "diff-bf16": ["diff", "bf16.safetensors", "bf16-tuned.safetensors", "--json"],
    "convert-pytorch": ["convert", "f32.pt", str(OUT), "--dtype", "bfloat16", "--quiet"],
    "unshard-dcp": ["convert", "dcp", str(OUT), "--dtype", "bfloat16", "--quiet"],
}


def run(command: list[str], digests: set[str], **environment: str) -> tuple[float, str]:
    """Returns the seconds and what went to stderr, and adds a digest of the result."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, env=os.environ | environment)
    seconds = time.perf_counter() - start
    if done.returncode > 1:
        sys.exit(done.stderr.decode())
    digests.add(hashlib.sha256(OUT.read_bytes() if OUT.exists() else done.stdout).hexdigest())
    OUT.unlink(missing_ok=True)
    return seconds, done.stderr.decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    wscope = str(args.build.resolve() / "bin/wscope")
    hooks = str(args.build.resolve() / "tests/benchmarks/hooks/libbenchmark_hooks.so")
    os.chdir(args.dir)
    OUT.unlink(missing_ok=True)
    short = False
    for name in args.jobs:
        command, digests = [wscope, *JOBS[name]], set()
        crowded = [*command, "--threads", "64"]
        run([*command, "--threads", "1"], digests)
        turns = [
            (
                run(command, digests)[0],
                run(command, digests, LD_PRELOAD=hooks, DELAY_MICROSECONDS="2000")[0],
                run(crowded, digests)[0],
            )
            for _ in range(args.runs)
        ]
        plain, slow, many = map(statistics.median, zip(*turns, strict=True))
        locked, total = map(int, run(crowded, digests, LD_PRELOAD=hooks, COUNT_LOCKS="1")[1].split()[-2:])
        short |= slow > GOAL * plain or len(digests) > 1
        print(
            f"{name:16} {plain:.2f} s | with latency {slow:.2f} s, {slow / plain:.1f}x, goal {GOAL}x"
            f" | 64 threads {many:.2f} s, {locked / total:.1%} under locks"
            f" | {'the same' if len(digests) == 1 else 'DIFFERENT'} results",
            flush=True,
        )
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
