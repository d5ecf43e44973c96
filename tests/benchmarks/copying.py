"""The floor of a conversion: plain reads and writes of as many bytes."""

import mmap
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BLOCK = 256 << 10


def copy_floor(inputs: list[Path], written: int) -> float:
    """Return the seconds that every core together takes to read the files, and to write and flush that many bytes."""
    blocks = [(path, at) for path in inputs for at in range(0, path.stat().st_size, BLOCK)]
    files = {path: os.open(path, os.O_RDONLY) for path in inputs}
    cores, step = len(os.sched_getaffinity(0)), -(-written // len(blocks) // 4096) * 4096
    out = os.open("floor.bin", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)

    def share(core: int) -> None:
        buffer = memoryview(mmap.mmap(-1, max(BLOCK, step)))  # page-aligned
        for block in range(len(blocks) * core // cores, len(blocks) * (core + 1) // cores):
            os.preadv(files[blocks[block][0]], [buffer[:BLOCK]], blocks[block][1])
            if block * step < written:
                os.pwrite(out, buffer[:step], block * step)

    start = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(share, range(cores)))
    os.fsync(out)
    seconds = time.perf_counter() - start
    for descriptor in (out, *files.values()):
        os.close(descriptor)
    os.unlink("floor.bin")
    return seconds
