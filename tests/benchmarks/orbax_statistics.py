"""Time the statistics of an Orbax checkpoint: orbax_statistics.py WSCOPE DIR [--runs N] [--layers N].

Needs orbax-checkpoint and jax. DIR gains a checkpoint of 2 GB in float32, saved with Orbax's defaults. The peer
restores it and measures each array in NumPy. The job holds if it is 3 times as fast, in under 200 MB.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import orbax.checkpoint as ocp

HIDDEN, INNER = 2048, 8192
SPEED_GOAL, MEMORY_GOAL_MB = 3, 200
PEER = """
import json, sys, jax, numpy as np, orbax.checkpoint as ocp
found = {}
for path, leaf in jax.tree_util.tree_leaves_with_path(ocp.PyTreeCheckpointer().restore(sys.argv[1])):
    array = np.asarray(leaf)
    figures = [array.std(), array.mean(), array.min(), array.max(), np.isfinite(array).sum(), np.count_nonzero(array)]
    found[jax.tree_util.keystr(path, simple=True, separator=".")] = [float(figure) for figure in figures]
print(json.dumps(found))
"""


def make_input(folder: Path, layers: int) -> None:
    random = np.random.default_rng(0)
    shapes = {"query": (HIDDEN, HIDDEN), "out": (HIDDEN, HIDDEN), "up": (HIDDEN, INNER), "down": (INNER, HIDDEN)}
    tree = {
        f"layers_{layer}": {
            name: {"kernel": 0.02 * random.standard_normal(shape, np.float32)} for name, shape in shapes.items()
        }
        for layer in range(layers)
    }
    ocp.PyTreeCheckpointer().save(folder, {"params": tree})


def run(command: list[str]) -> tuple[float, float, str]:
    """Return seconds, peak megabytes and output. compare.py is not imported, since it needs PyTorch."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000, done.stdout


def agree(ours: str, theirs: str) -> bool:
    deviations = {tensor["key"]: tensor["std"] for tensor in json.loads(ours)["tensors"]}
    wanted = json.loads(theirs)
    return deviations.keys() == wanted.keys() and all(
        math.isclose(deviations[key], figures[0], rel_tol=1e-4) for key, figures in wanted.items()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wscope", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--layers", type=int, default=12, help="of 168 MB each")
    args = parser.parse_args()
    wscope = str(args.wscope.resolve())
    os.chdir(args.dir)
    folder = Path(f"orbax-{args.layers}").resolve()
    if not folder.exists():
        make_input(folder, args.layers)
    ours, theirs = [], []
    for _ in range(args.runs):
        ours.append(run([wscope, "stats", str(folder), "--json"]))
        theirs.append(run([sys.executable, "-c", PEER, str(folder)]))
    if not agree(ours[0][2], theirs[0][2]):
        sys.exit("the two disagree")
    seconds, megabytes = (statistics.median(result[i] for result in ours) for i in (0, 1))
    peer_seconds, peer_megabytes = (statistics.median(result[i] for result in theirs) for i in (0, 1))
    ratio = peer_seconds / seconds
    print(f"wscope {seconds:.2f} s {megabytes:.0f} MB | orbax {peer_seconds:.2f} s {peer_megabytes:.0f} MB")
    print(f"{ratio:.1f} times as fast")
    return int(ratio < SPEED_GOAL or megabytes > MEMORY_GOAL_MB)


if __name__ == "__main__":
    sys.exit(main())
