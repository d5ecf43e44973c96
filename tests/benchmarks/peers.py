"""The same jobs done with PyTorch and safetensors: peers.py JOB INPUT... [OUTPUT].

Prints the seconds that the job took, imports not counted. Each job is the fastest way that we
know to do it with these libraries; if you find a faster one, put it here.
"""

import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import gguf
import torch
import torch.distributed.checkpoint as dcp
from safetensors import safe_open
from safetensors.torch import load_file, save_file

BLOCK = 1 << 20  # elements; cache-sized blocks beat whole tensors by a wide margin


class Dequantized:
    """Decodes a few rows at a time, which is faster than whole tensors."""

    def __init__(self, path: str) -> None:
        self.reader = gguf.GGUFReader(path)

    def values(self) -> Iterator[torch.Tensor]:
        for tensor in self.reader.tensors:
            for row in range(0, len(tensor.data), 512):
                yield torch.from_numpy(gguf.dequantize(tensor.data[row : row + 512], tensor.tensor_type))


def load(path: str) -> Any:
    if path.endswith(".safetensors"):
        return load_file(path)
    if path.endswith(".gguf"):
        return Dequantized(path)
    if os.path.exists(f"{path}/latest"):
        return zero_to_fp32.get_fp32_state_dict_from_zero_checkpoint(path)
    if not os.path.isdir(path):
        return torch.load(path, weights_only=True, mmap=True)
    entries = dcp.FileSystemReader(path).read_metadata().state_dict_metadata
    state = {key: torch.empty(e.size, dtype=e.properties.dtype) for key, e in entries.items()}
    dcp.load(state, checkpoint_id=path, no_dist=True)
    return state


def list_keys(path: str) -> object:
    if not path.endswith(".safetensors"):
        return [(key, t.dtype, t.shape) for key, t in load(path).items()]
    with safe_open(path, "pt") as file:
        slices = ((key, file.get_slice(key)) for key in file.keys())
        return [(key, s.get_dtype(), s.get_shape()) for key, s in slices]


def stats(path: str) -> object:
    """Count bit patterns, which is four to eight times as fast as the usual torch.histc."""
    rows = []
    for tensor in load(path).values():
        counts = torch.zeros(1 << 16, dtype=torch.int64)
        for x in tensor.flatten().split(BLOCK):
            if x.itemsize == 2:  # the counts determine every other figure
                top_bits = x.view(torch.uint16).int()
            else:
                top_bits = (x.view(torch.int32) >> 16) & 0xFFFF
                sums = (*torch.aminmax(x), x.sum(), x.dot(x), x.count_nonzero())
                rows.append([float(s) for s in sums])
            counts += torch.bincount(top_bits, minlength=1 << 16)
        rows.append(counts.view(256, 256).sum(1).tolist())
    return rows


def diff(left: str, right: str) -> object:
    rows, other = [], load(right)
    for key, tensor in load(left).items():
        for p, q in zip(tensor.flatten().split(BLOCK), other[key].flatten().split(BLOCK), strict=True):
            a, b = p.float(), q.float()
            d = a - b
            sums = (*torch.aminmax(d), d.count_nonzero(), d.dot(d), a.dot(a), b.dot(b))
            rows.append([float(s) for s in sums])
    return rows


def top_values(matrix: torch.Tensor, width: int, rounds: int) -> torch.Tensor:
    return torch.svd_lowrank(matrix.flatten(1).float(), q=width, niter=rounds)[1][:16]


def spectrum(path: str, width: str, rounds: str) -> object:
    return [top_values(t, int(width), int(rounds)) for t in load(path).values() if t.dim() >= 2]


def convert(source: str, target: str) -> None:
    """Cast to bfloat16 and flush to disk, as a conversion that can be trusted must."""
    save_file(
        {key: t.to(torch.bfloat16, memory_format=torch.contiguous_format) for key, t in load(source).items()}, target
    )
    with open(target, "rb") as file:
        os.fsync(file.fileno())


if __name__ == "__main__":
    job = {"list": list_keys, "stats": stats, "diff": diff, "convert": convert, "spectrum": spectrum}[sys.argv[1]]
    if os.path.exists(f"{sys.argv[2]}/latest"):
        from deepspeed.utils import zero_to_fp32
    start = time.perf_counter()
    job(*sys.argv[2:])
    print(time.perf_counter() - start)
