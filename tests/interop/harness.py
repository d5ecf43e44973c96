"""What the checks against the real Python libraries share. Each check_*.py runs as: SCRIPT WSCOPE [GLOB...]."""

import argparse
import contextlib
import fnmatch
import hashlib
import json
import math
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import torch
import torch.distributed.checkpoint as dcp
import transformers
from safetensors.torch import load_file, save_file
from torch import Tensor, randn, tensor

State = dict[str, Tensor]
CORPUS = Path(__file__).resolve().parents[1] / "fixtures" / "corpus"
INDEX = "model.safetensors.index.json"
UP = "model.layers.2.mlp.up_proj.weight"
Q8_0 = gguf.GGMLQuantizationType.Q8_0
NARROW = [torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2]
RARE = [torch.float8_e4m3fnuz, torch.float8_e5m2fnuz, torch.float8_e8m0fnu]
PREFIXES = ("read_", "stats_", "diff_", "audit_", "convert_", "edit_", "timeline_", "safety_", "cluster_", "growth_")
PREFIXES += ("merge_", "extract_")


def need(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def equal(got: object, want: object, what: str) -> None:
    need(got == want, f"{what}: {got!r:.110}, not {want!r:.110}")


def near(got: float | None, want: float, what: str, scale: float = 0) -> None:
    need(got is not None and abs(got - want) <= 1e-6 * (scale or abs(want)), f"{what}: {got}, not {want}")


def same(got: Mapping[str, Any], want: Mapping[str, Any]) -> None:
    """Requires the same keys, nesting, values, dtypes, shapes and bits."""
    equal(sorted({*got} ^ {*want}), [], "missing or extra keys")
    for key in want:
        equal(outline(got[key]), outline(want[key]), key)


def outline(item: Any) -> Any:
    """Replaces each tensor with its description as in expected.json."""
    if isinstance(item, Tensor):
        data = torch.empty(item.numel(), dtype=item.dtype).copy_(item.detach().reshape(-1)).view(torch.uint8)
        return {"dtype": name(item.dtype), "shape": [*item.shape], "sha256": hashlib.sha256(data.numpy()).hexdigest()}
    if isinstance(item, Mapping):
        return {key: outline(value) for key, value in item.items()}
    if isinstance(item, (list, tuple)):
        return [outline(value) for value in item]
    return item if isinstance(item, str) else (type(item).__name__, item)  # So that 1, 1.0 and True differ.


def name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def files(folder: str = ".") -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")}


def save(state: dict[str, Any], path: str = "in.safetensors") -> str:
    (save_file if path.endswith(".safetensors") else torch.save)(state, path)
    return path


def save_shards(shards: list[State], owners: dict[str, int], folder: str = "model") -> str:
    Path(folder).mkdir()
    names = [f"model-{i + 1:05}-of-{len(shards):05}.safetensors" for i in range(len(shards))]
    for shard, file in zip(shards, names, strict=True):
        save_file(shard, Path(folder, file), {"format": "pt"})
    Path(folder, INDEX).write_text(json.dumps({"metadata": {}, "weight_map": {k: names[i] for k, i in owners.items()}}))
    return folder


def load(path: str) -> dict[str, Any]:
    if Path(path).is_dir():
        return {key: value for file in Path(path).glob("*.safetensors") for key, value in load_file(file).items()}
    return load_file(path) if path.endswith(".safetensors") else torch.load(path, weights_only=True, mmap=True)


def recipe(*steps: dict[str, Any]) -> tuple[str, str]:
    Path("recipe.json").write_text(json.dumps({"format": "weightscope-recipe", "version": 1, "steps": steps}))
    return "--recipe", "recipe.json"


def edit_json(path: str, **changes: object) -> None:
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def patterns(dtype: torch.dtype) -> Tensor:
    return torch.arange(256**dtype.itemsize).to(torch.int16 if dtype.itemsize == 2 else torch.uint8).view(dtype)


def altered(values: Tensor, position: int, value: float) -> Tensor:
    return values.flatten().index_fill(0, tensor(position), value).view(values.shape)


def llama(**planted: Tensor) -> str:
    """Saves a small float32 Llama that looks trained, with some tensors added or replaced."""
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(vocab_size=101, num_hidden_layers=4, attention_bias=True, **sizes)
    model = transformers.LlamaForCausalLM(config)
    state = {k: v + 0.05 * randn(v.shape) if "norm" in k else v for k, v in model.state_dict().items()}
    model.save_pretrained("model", state_dict=state | planted)
    return "model"


def same_model(folder: str, source: str | Path, dtype: torch.dtype) -> Any:
    """Requires `folder` to load cleanly, with no dtype asked for, as `source` does in `dtype`."""
    need(Path(folder, "config.json").is_file(), f"no {folder}/config.json")  # Or it would pass for a name on the hub.
    got, info = transformers.LlamaForCausalLM.from_pretrained(folder, local_files_only=True, output_loading_info=True)
    want = transformers.LlamaForCausalLM.from_pretrained(source, local_files_only=True, dtype=dtype)
    need(not any(info.values()), f"loading_info: {info}")
    same(got.state_dict(), want.state_dict())
    tokens = torch.arange(9)[None]
    torch.testing.assert_close(got(tokens).logits, want(tokens).logits)
    return got


def training_run() -> tuple[dict[str, Any], torch.optim.AdamW]:
    model = torch.nn.Sequential(torch.nn.Linear(7, 5), torch.nn.Linear(5, 3))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
    model(randn(4, 7)).square().sum().backward()
    optimizer.step()
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": 3}, optimizer


def save_gguf(arrays: dict[str, Any], order: gguf.GGUFEndian = gguf.GGUFEndian.LITTLE) -> str:
    """Arrays of uint8 are taken as Q8_0 blocks. The metadata has an array of each uncommon number type."""
    writer = gguf.GGUFWriter("in.gguf", "llama", endianess=order)
    for kind in ("UINT8", "INT8", "UINT16", "INT16", "UINT32", "UINT64", "INT64", "FLOAT64"):
        writer.add_key_value(f"example.{kind.lower()}", [1, 2, 99], gguf.GGUFValueType.ARRAY, gguf.GGUFValueType[kind])
    for key, array in arrays.items():
        writer.add_tensor(key, array.copy(), raw_dtype=Q8_0 if array.dtype == "uint8" else None)
    for write in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file):
        write()
    writer.close()
    return "in.gguf"


def gguf_contents(path: str | Path) -> dict[str, Any]:
    reader = gguf.GGUFReader(path)
    fields = {key: (field.types, field.contents()) for key, field in reader.fields.items()}
    return fields | {t.name: (t.tensor_type, t.shape.tolist(), t.data.tobytes()) for t in reader.tensors}


@dataclass(frozen=True)
class Program:
    """The program under test. Every check runs in an empty working directory of its own."""

    path: Path
    seconds = 30  # that one command may take

    def run(self, *args: object, status: tuple[int, ...] = (0,), **options: Any) -> subprocess.CompletedProcess[str]:
        command = [str(word) for word in (self.path, *args)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=self.seconds, **options)
        need(run.returncode in status, f"{' '.join(command[1:])}: exit status {run.returncode}: {run.stderr:.250}")
        return run

    def json(self, *args: object, status: tuple[int, ...] = (0,)) -> Any:
        output = self.run(*args, "--json", status=status).stdout
        return json.loads(output, parse_constant=lambda word: need(False, f"{word} is not strict JSON"))


class Wscope(Program):
    def refuses(self, *args: object, naming: tuple[str, ...]) -> None:
        """Requires status 2, the given words in the message, and every file left as it was."""
        before = files()
        message = self.run(*args, status=(2,)).stderr.replace(str(Path.cwd()), "").lower()
        equal([word for word in naming if word.lower() not in message], [], "words that the error lacks")
        need(files() == before, "the refused job left or changed a file")

    def stats(self, state: State, path: str | Path = "") -> None:
        rows = {row["key"]: row for row in self.json("stats", path or save(state))["tensors"]}
        equal(sorted(rows), sorted(state), "keys")
        for key, row in rows.items():
            values = state[key].double()
            finite = values[values.isfinite()]
            want = {"count": values.numel(), "nan": values.isnan().sum(), "inf": values.isinf().sum()}
            for field, count in (want | {"zero": (values == 0).sum()}).items():
                equal(row[field], int(count), f"{key} {field}")
            equal(sum((row["histogram"] or {}).get("counts") or []), len(finite), f"{key} histogram total")
            if len(finite) == 0:
                equal([row["min"], row["max"], row["mean"], row["std"], row["l2"] or None], [None] * 5, key)
                continue
            equal((float(row["min"]), float(row["max"])), (finite.min().item(), finite.max().item()), f"{key} range")
            mean = math.fsum(finite.tolist()) / len(finite)
            std = (finite - mean).square().mean().sqrt().item()
            for field, figure in {"mean": mean, "std": std}.items():
                near(row[field], figure, f"{key} {field}", scale=std or 1e-6 * abs(mean))
            near(row["l2"], finite.norm().item(), f"{key} l2")

    def diff(self, left: State | str, right: State | str, *options: str, exits: int, **statuses: str) -> Any:
        """Requires exactly these statuses. Rows go by their right key, where they have one."""
        paths = [s if isinstance(s, str) else save(s, f"{i}.safetensors") for i, s in enumerate((left, right))]
        rows = {r["right"] or r["left"]: r for r in self.json("diff", *paths, *options, status=(exits,))["tensors"]}
        same({key: row["status"] for key, row in rows.items()}, statuses)
        return rows

    def audit(self, path: str | Path, *severities: str) -> list[list[str]]:
        """Returns the keys of each finding of these severities."""
        run = self.run("audit", path, "--json", status=(0, 1))
        findings = json.loads(run.stdout)["findings"]
        equal(run.returncode, int(any(found["severity"] == "error" for found in findings)), "exit status")
        return [found["keys"] for found in findings if found["severity"] in severities]

    def flags(self, path: str | Path, key: str, *severities: str) -> None:
        need(any(key in keys for keys in self.audit(path, *severities)), f"no {' or '.join(severities)} names {key}")

    def convert(self, source: State | str | Path, *options: object, out: str = "out.safetensors") -> dict[str, Any]:
        """Returns a copy in memory of what was written, and removes it."""
        self.run("convert", save(source) if isinstance(source, dict) else source, out, *options)
        state = {key: value.clone() for key, value in load(out).items()}
        shutil.rmtree(out) if Path(out).is_dir() else Path(out).unlink()
        return state


def main(namespace: Mapping[str, Any]) -> int:
    parser = argparse.ArgumentParser(description=namespace["__doc__"])
    parser.add_argument("wscope", type=Path)
    parser.add_argument("globs", nargs="*", default=["*"], help="check names to run")
    parser.add_argument("--seed", type=int, default=0, help="changes the generated values")
    args = parser.parse_intermixed_args()
    checks = [check for check in namespace if check.startswith(PREFIXES) and check not in globals()]
    checks = [check for check in checks if any(fnmatch.fnmatch(check, glob) for glob in args.globs)]
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    ws, failed = Wscope(args.wscope.absolute()), 0
    for check in checks:
        torch.manual_seed(args.seed)
        try:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                namespace[check](ws)
        except (Exception, dcp.CheckpointException) as error:  # A library that refuses the output is a failure too.
            failed += 1
            fault = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
            print(f"{check}: {' '.join(fault.split()):.300}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return int(failed > 0 or not checks)
