"""Ten times the job must not take more than twenty times as long: growth.py WSCOPE [GLOB...]."""

import json
import os
import resource
import struct
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "interop"))

from harness import Wscope, main, need, recipe, save
from torch import randn


def zeros(path: str, shapes: dict[str, int]) -> str:
    """Saves float32 vectors of zeros as a sparse file."""
    header, end = {}, 0
    for key, length in shapes.items():
        header[key] = {"dtype": "F32", "shape": [length], "data_offsets": [end, end + 4 * length]}
        end += 4 * length
    text = json.dumps(header).encode()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(path, 8 + len(text) + end)
    return path


def grows_linearly(ws: Wscope, command: Callable[[int], list[str]]) -> None:
    """Ten times the job may take twenty times as long, plus the clock's noise."""
    seconds = []
    for scale in (1, 10):
        args, start = command(scale), resource.getrusage(resource.RUSAGE_CHILDREN)
        ws.run(*args, status=(0, 1), env=os.environ | {"XDG_CACHE_HOME": str(Path(f"cache-{scale}").absolute())})
        end = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime)
    print(f"  {args[0]}: {seconds[0]:.2f} s, then {seconds[1]:.2f} s")
    need(seconds[1] <= 20 * seconds[0] + 0.3, f"{seconds[0]:.2f} s, then {seconds[1]:.2f} s at ten times the size")


def blocks(count: int) -> str:
    return zeros(f"{count}.safetensors", {f"b{i}.t{j}": 1 for i in range(count) for j in range(200)})


def growth_recipe_steps(ws: Wscope) -> None:
    def command(scale: int) -> list[str]:
        steps = [{"op": "rename", "from": f"b{i}", "to": f"block{i}"} for i in range(30 * scale)]
        return ["convert", blocks(30 * scale), f"out-{scale}.safetensors", *recipe(*steps)]

    grows_linearly(ws, command)


def growth_drop_options(ws: Wscope) -> None:
    def command(scale: int) -> list[str]:
        return ["list", blocks(30 * scale), *(f"--drop=*b{i}.t{j}" for i in range(30 * scale) for j in range(5))]

    grows_linearly(ws, command)


def growth_timeline_steps(ws: Wscope) -> None:
    def command(scale: int) -> list[str]:
        for step in range(50 * scale):
            Path(f"run-{scale}/checkpoint-{step}").mkdir(parents=True)
            save({f"w{i}": randn(64) for i in range(30)}, f"run-{scale}/checkpoint-{step}/model.safetensors")
        return ["timeline", f"run-{scale}"]

    grows_linearly(ws, command)


if __name__ == "__main__":
    sys.exit(main(globals()))
