"""What check_dequantizing.py and check_quantizing.py share."""

import argparse
import contextlib
import fnmatch
import hashlib
import json
import os
import random
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from harness import Program, equal, need
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

State = dict[str, Tensor]
INDEX = "model.safetensors.index.json"
DECLARING_FIELDS = ("quantization_config", "quantization")
DECLARING_FILES = ("hf_quant_config.json", "quantize_config.json", "quanto_qmap.json")


def near(got: float | None, want: Tensor, slack: Tensor, what: str) -> None:
    need(got is not None and abs(got - float(want)) <= float(slack), f"{what}: {got}, not {float(want):.8g}")


def same_keys(got: Iterable[str], want: Iterable[str]) -> None:
    equal(sorted({*want} - {*got})[:2], [], "missing keys")
    equal(sorted({*got} - {*want})[:2], [], "extra keys")


def outline(tensor: Tensor) -> dict[str, Any]:
    data = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1)).view(torch.uint8)
    dtype = str(tensor.dtype).removeprefix("torch.")
    return {"dtype": dtype, "shape": [*tensor.shape], "sha256": hashlib.sha256(data.numpy()).hexdigest()}


def same(got: State, want: State) -> None:
    for key, tensor in want.items():
        need(key in got, f"no {key}")
        equal(outline(got[key]), outline(tensor), key)


def load(path: str | Path) -> State:
    files = sorted(Path(path).glob("*.safetensors")) if Path(path).is_dir() else [Path(path)]
    return {key: value.clone() for file in files for key, value in load_file(file).items()}


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text())) if path.exists() else {}


def declarations(folder: Path) -> dict[str, Any]:
    """Everything in a folder that tells a loader that the weights are quantized."""
    configs = [(name, read_json(folder / name)) for name in ("config.json", "params.json")]
    fields = {f"{name} {field}": c[field] for name, c in configs for field in DECLARING_FIELDS if field in c}
    for file in folder.glob("*.safetensors"):
        with safe_open(file, "pt") as opened:
            metadata = opened.metadata() or {}
        fields |= {f"metadata {k}": json.loads(text) for k, text in metadata.items() if "_tensor_data_names" in text}
    return fields | {name: read_json(folder / name) for name in DECLARING_FILES if (folder / name).exists()}


class Wscope(Program):
    seconds = 120

    def alarms(self, path: str | Path) -> list[dict[str, Any]]:
        """Returns the audit's errors and warnings."""
        run = self.run("audit", path, "--json", status=(0, 1))
        findings = [found for found in json.loads(run.stdout)["findings"] if found["severity"] != "note"]
        equal(run.returncode, int(any(found["severity"] == "error" for found in findings)), "audit's exit status")
        return findings

    def clean(self, path: str | Path) -> None:
        equal([(found["check"], found["keys"][:1]) for found in self.alarms(path)], [], "findings")

    def finds(self, path: Path, checks: tuple[str, ...], module: str) -> None:
        """Requires an error of one of these checks, naming keys of this module and no others; any, if it is ''."""
        errors = [found for found in self.alarms(path) if found["severity"] == "error"]
        keys = [found["keys"] for found in errors if found["check"] in checks]
        need(keys, f"no {checks[0]} error among {sorted({found['check'] for found in errors})}")
        if module:
            need(all(own and all(key.startswith(module) for key in own) for own in keys), f"it names {keys}")

    def refuses(self, path: Path, module: str) -> None:
        before = sorted(Path().iterdir())
        message = self.run("convert", path, "out", "--dtype", "float32", status=(2,)).stderr
        need(module in message, f"convert's error lacks {module}")
        equal(sorted(Path().iterdir()), before, "after a refused convert")


def matches(key: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatch(key, glob) for glob in globs)


def main(checks: dict[str, Callable[[Wscope], None]]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("wscope", type=Path)
    parser.add_argument("globs", nargs="*", default=["*"], help="check names to run")
    parser.add_argument("--seed", type=int, default=0, help="changes the generated values, and what is damaged")
    args = parser.parse_intermixed_args()
    checks = {name: check for name, check in checks.items() if matches(name, args.globs)}
    os.environ["HF_HUB_OFFLINE"] = "1"
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    ws, failed = Wscope(args.wscope.absolute()), 0
    for name, check in checks.items():
        torch.manual_seed(args.seed)
        random.seed(f"{name} {args.seed}")
        try:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                check(ws)
        except Exception as error:  # A library that refuses the output is a failure too.
            failed += 1
            fault = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
            print(f"{name}: {' '.join(fault.split()):.600}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return int(failed > 0 or not checks)
