"""Time wscope at one and at ten times the size: scale.py WSCOPE DIR [CASE...].

Every run has a limit of 256 open files. The inputs are written to DIR, and kept; the huge ones are sparse files.
No machine here can run a thousand ranks, so the sharded inputs are put together from the libraries' own parts.
"""

import argparse
import io
import json
import os
import pickle
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.distributed.checkpoint import metadata as dcp
from torch.distributed.checkpoint.filesystem import _StorageInfo

OUT = "out.safetensors"
SHARDED_TENSORS, ROWS, COLUMNS = 100, 4, 256


def write_sparse(path: Path, tensors: int, shape: list[int], dtype: str = "F32") -> None:
    size = torch.Size(shape).numel() * (4 if dtype == "F32" else 2)
    entries = {
        f"model.layers.{i // 1000}.mlp.experts.{i % 1000}.weight": {
            "dtype": dtype,
            "shape": shape,
            "data_offsets": [i * size, (i + 1) * size],
        }
        for i in range(tensors)
    }
    header = json.dumps(entries).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header)
    os.truncate(path, 8 + len(header) + tensors * size)


def write_dcp(path: Path, ranks: int) -> None:
    path.mkdir()
    torch.save(torch.randn(ROWS, COLUMNS), item := io.BytesIO())
    length = len(item.getvalue())
    offsets = [torch.Size([rank * ROWS, 0]) for rank in range(ranks)]
    tensors, storage = {}, {}
    for i in range(SHARDED_TENSORS):
        key = f"model.layers.{i}.weight"
        chunks = [dcp.ChunkStorageMetadata(offset, torch.Size([ROWS, COLUMNS])) for offset in offsets]
        tensors[key] = dcp.TensorStorageMetadata(dcp.TensorProperties(), torch.Size([ranks * ROWS, COLUMNS]), chunks)
        for rank, offset in enumerate(offsets):
            storage[dcp.MetadataIndex(key, offset, rank)] = _StorageInfo(f"__{rank}_0.distcp", i * length, length)
    for rank in range(ranks):
        (path / f"__{rank}_0.distcp").write_bytes(item.getvalue() * SHARDED_TENSORS)
    (path / ".metadata").write_bytes(pickle.dumps(dcp.Metadata(tensors, storage_data=storage)))


def write_zero(path: Path, ranks: int) -> None:
    path.mkdir()
    shapes = {f"layers.{i}.weight": torch.Size([ranks * ROWS, COLUMNS]) for i in range(SHARDED_TENSORS)}
    model = {"module": {key: torch.empty(0) for key in shapes}, "param_shapes": [shapes], "buffer_names": []}
    master, first, second = (torch.rand(SHARDED_TENSORS * ROWS * COLUMNS) for _ in range(3))
    inner = {"state": {0: {"exp_avg": first, "exp_avg_sq": second}}, "param_groups": [{"params": [0]}]}
    state = {"zero_stage": 3, "partition_count": ranks, "fp32_flat_groups": [master], "optimizer_state_dict": inner}
    for rank in range(ranks):
        torch.save(model | {"dp_world_size": ranks}, path / f"zero_pp_rank_{rank}_mp_rank_00_model_states.pt")
        torch.save({"optimizer_state_dict": state}, path / f"zero_pp_rank_{rank}_mp_rank_00_optim_states.pt")


# For each case: how to write it at a size, the two sizes, and the jobs.
CASES: dict[str, tuple[Callable[[Path, int], None], tuple[int, int], list[str]]] = {
    "tensors": (lambda path, n: write_sparse(path, n, [8, 8]), (50_000, 500_000), ["list", "audit", "convert"]),
    "dcp-ranks": (write_dcp, (102, 1024), ["list", "stats", "convert"]),
    "zero-ranks": (write_zero, (26, 256), ["list", "stats", "convert"]),
    "sparse-gb": (lambda path, gb: write_sparse(path, 1000, [gb, 250_000]), (100, 1000), ["list"]),
    "elements": (lambda path, n: write_sparse(path, 1, [n], "BF16"), (440_000_000, 4_400_000_000), ["stats"]),
    "tensor-mb": (lambda path, mb: write_sparse(path, 1, [mb, 250_000]), (600, 6000), ["convert"]),
}


def measure(wscope: str, job: str, path: Path) -> str:
    options = [OUT, "--dtype", "bfloat16", "--quiet"] if job == "convert" else ["--json"]
    # The largest inputs do not fit in the page cache, so every run starts without it.
    for file in filter(Path.is_file, (path, *path.glob("*"))):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", wscope, job, path, *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    seconds = time.perf_counter() - start
    Path(OUT).unlink(missing_ok=True)
    if done.returncode != 0:
        raise SystemExit(f"{job} {path} failed: {done.stderr}")
    return f"{seconds:6.3f} s {int(done.stderr.split()[-1]) / 1000:4.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wscope", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    args = parser.parse_args()
    wscope = str(args.wscope.resolve())
    args.dir.mkdir(parents=True, exist_ok=True)
    os.chdir(args.dir)
    for name in args.cases:
        write, sizes, jobs = CASES[name]
        paths = {size: Path(f"{name}-{size}") for size in sizes}
        for size, path in paths.items():
            if not path.exists():
                write(path, size)
        for job in jobs:
            results = (f"{size:>13,}: {measure(wscope, job, path)}" for size, path in paths.items())
            print(f"{name:10} {job:8}", *results, flush=True)


if __name__ == "__main__":
    main()
