"""Time wscope beside PyTorch and beside plain I/O: compare.py WSCOPE DIR [JOB...] [--runs N].

DIR comes from make_inputs.py. The contenders take turns, and each figure is a median. The page cache is warm,
except in stats-cold, where the input is dropped from it before each turn.
wscope is timed as a whole process; the peer without its start-up and imports. The floor is the time to
read the inputs on every core and, for a conversion, to write and flush as many bytes as the output has.
A job holds if it reaches its goal or is within a tenth of the floor, and stays within the memory goal.
"""

import argparse
import functools
import json
import mmap
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import peers
import torch
from safetensors import safe_open

PEERS = Path(__file__).resolve().with_name("peers.py")
OUT = "out.safetensors"
BLOCK = 256 << 10
MEMORY_GOAL_MB = 200


class Job(NamedTuple):
    verb: str
    inputs: list[str]
    speedup_goal: float
    options: tuple[str, ...] = ()
    cold: bool = False


JOBS = {
    "list-safetensors": Job("list", ["many.safetensors"], 3),
    "list-pytorch": Job("list", ["many.pt"], 20),
    "stats-bf16": Job("stats", ["bf16.safetensors"], 6),
    "stats-f32": Job("stats", ["f32.safetensors"], 6),
    "diff-bf16": Job("diff", ["bf16.safetensors", "bf16-tuned.safetensors"], 12),
    "convert-safetensors": Job("convert", ["f32.safetensors"], 2.5),
    "convert-pytorch": Job("convert", ["f32.pt"], 2.5),
    "unshard-dcp": Job("convert", ["dcp"], 4),
    "unshard-zero3": Job("convert", ["zero3"], 4, ("--preset", "inference")),
    "stats-q4k": Job("stats", ["q4k.gguf"], 10),
    "convert-transposed": Job("convert", ["transposed.pt"], 5),
    "stats-cold": Job("stats", ["f32.safetensors"], 5, cold=True),
    "spectrum": Job("spectrum", ["bf16.safetensors"], 2, ("--top", "16")),
}


def run(command: list[str], fine: tuple[int, ...] = (0,)) -> tuple[float, float, str]:
    """Return the command's seconds, peak megabytes and output."""
    Path(OUT).unlink(missing_ok=True)
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True)
    seconds = time.perf_counter() - start
    if done.returncode not in fine:
        sys.exit(f"{' '.join(command)} failed: {done.stderr.decode()[-300:]}")
    return seconds, int(done.stderr.split()[-1]) / 1000, done.stdout.decode()


def files_of(job: Job) -> list[Path]:
    return [f for name in job.inputs for f in (Path(name), *Path(name).rglob("*")) if f.is_file()]


def prepare_cache(job: Job) -> None:
    for path in files_of(job):
        with path.open("rb", buffering=0) as file:
            if job.cold:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            else:
                while file.read(BLOCK):
                    pass


def floor(job: Job) -> float:
    files = files_of(job)
    # Of a ZeRO file, only the master weights are needed, and the two moments are not.
    needed = 1 / 3 if job.inputs == ["zero3"] else 1
    prepare_cache(job)
    cores = len(os.sched_getaffinity(0))
    Path(OUT).unlink(missing_ok=True)
    out = os.open(OUT, os.O_WRONLY | os.O_CREAT)

    def share(core: int) -> None:
        buffer, base = memoryview(mmap.mmap(-1, BLOCK)), 0  # page-aligned
        for path in files:
            blocks = -(-int(path.stat().st_size * needed) // BLOCK)
            with path.open("rb", buffering=0) as file:
                for block in range(blocks * core // cores, blocks * (core + 1) // cores):
                    os.preadv(file.fileno(), [buffer], block * BLOCK)
                    if job.verb == "convert":
                        os.pwrite(out, buffer[: BLOCK // 2], (base + block) * BLOCK // 2)
            base += blocks

    start = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(share, range(cores)))
    os.fsync(out)
    os.close(out)
    return time.perf_counter() - start


def count_tensors(result: Path | str) -> int:
    """Count the tensors in a safetensors file, or in what wscope printed."""
    if isinstance(result, str):
        return len(json.loads(result or "{}").get("tensors", []))
    with safe_open(result, "numpy") as file:
        return len(file.keys())


@functools.cache
def settings_as_accurate(path: str, printed: str) -> list[str]:
    """Find the fastest width and rounds that make svd_lowrank as accurate as wscope on a matrix of each shape."""
    found = {row["key"]: torch.tensor(row["singular_values"]) for row in json.loads(printed)["tensors"]}
    samples = {t.shape: (key, t.float()) for key, t in peers.load(path).items() if t.dim() == 2}.values()
    exact = {}
    for key, matrix in samples:
        tall = (matrix if len(matrix) >= matrix.shape[1] else matrix.T).double()
        exact[key] = torch.linalg.eigvalsh(tall.T @ tall).flip(0)[:16].sqrt()

    def error(key: str, values: torch.Tensor) -> float:
        return float((values / exact[key] - 1).abs().max())

    ours = max(error(key, found[key]) for key in exact)
    timed = []
    for width in (32, 64, 128):
        for rounds in (2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96):
            start = time.process_time()
            if all(error(key, peers.top_values(matrix, width, rounds)) <= max(ours, 1e-5) for key, matrix in samples):
                timed.append((time.process_time() - start, width, rounds))
                break
    _, width, rounds = min(timed)
    print(f"wscope is within {ours:.2%}, which svd_lowrank reaches with q={width}, niter={rounds}", flush=True)
    return [str(width), str(rounds)]


def measure(wscope: str, job: Job) -> tuple[float, ...]:
    paths = job.inputs + [OUT] * (job.verb == "convert")
    options = ["--dtype", "bfloat16"] if job.verb == "convert" else ["--json"]
    listed = json.loads(run([wscope, "list", job.inputs[0], "--json"])[2])["tensors"]
    expected = sum(tensor["key"].startswith("master.") for tensor in listed) or len(listed)
    if job.verb == "spectrum":
        expected = sum(len(tensor["shape"]) >= 2 for tensor in listed)
    limit = floor(job)
    prepare_cache(job)
    ours, our_mb, result = run([wscope, job.verb, *paths, *options, *job.options], (1,) if job.verb == "diff" else (0,))
    if count_tensors(Path(OUT) if job.verb == "convert" else result) != expected:
        sys.exit(f"wscope {job.verb} {job.inputs[0]} did not cover every tensor")
    if job.verb == "spectrum":
        paths += settings_as_accurate(job.inputs[0], result)
    prepare_cache(job)
    _, peer_mb, printed = run([sys.executable, str(PEERS), job.verb, *paths])
    return ours, our_mb, float(printed.split()[-1]), peer_mb, min(limit, floor(job))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wscope", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    wscope = str(args.wscope.resolve())
    os.chdir(args.dir)
    short = False
    for name in args.jobs:
        job = JOBS[name]
        runs = [measure(wscope, job) for _ in range(args.runs)]
        ours, our_mb, peer, peer_mb, limit = map(statistics.median, zip(*runs, strict=True))
        fast = peer / ours >= job.speedup_goal or ours <= 1.1 * limit
        short |= not fast or our_mb > MEMORY_GOAL_MB
        print(
            f"{name:20} wscope {ours:.2f} s {our_mb:.0f} MB | peer {peer:.2f} s {peer_mb:.0f} MB"
            f" | floor {limit:.2f} s | {peer / ours:.1f}x the peer, goal {job.speedup_goal}x",
            flush=True,
        )
    Path(OUT).unlink(missing_ok=True)
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
