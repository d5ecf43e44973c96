#!/usr/bin/env python3
"""Hold decoded weights against the libraries that wrote them: check_dequantizing.py WSCOPE [GLOB...] [--seed N]."""

import contextlib
import json
import random
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from quantized_harness import (
    DECLARING_FIELDS,
    INDEX,
    State,
    Wscope,
    declarations,
    equal,
    load,
    main,
    near,
    need,
    outline,
    read_json,
    same,
    same_keys,
)
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, inf, nan

CASES = Path(__file__).resolve().parent.parent / "fixtures" / "quantized"
GLOBAL_SCALES = (".weight_global_scale", ".weight_scale_2")
OFFSETS = (".qzeros", ".weight_zero_point", ".biases")


@dataclass(frozen=True)
class Case:
    folder: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        return read_json(self.folder / "expected.json")

    @cached_property
    def weights(self) -> dict[str, Any]:
        return dict(self.facts["weights"])

    @cached_property
    def path(self) -> Path:
        return self.folder / str(self.facts["open"])

    @cached_property
    def stored(self) -> State:
        return load(self.path)

    @cached_property
    def values(self) -> State:
        return {key: value.double() for key, value in load(self.folder / "expected.safetensors").items()}

    @cached_property
    def plain(self) -> State:
        """The tensors that have no part in the quantization."""
        taken = {key for weight in self.weights.values() for key in (weight["stored_key"], *weight["companions"])}
        return {key: value for key, value in self.stored.items() if key not in {*taken, *self.facts["markers"]}}

    def slack(self, key: str) -> Tensor:
        """How far each element may lie from the oracle: 1e-6 of it, and what the oracle lost by rounding."""
        kind, size = torch.finfo(getattr(torch, self.weights[key]["computed_in"])), self.values[key].abs()
        if self.facts["additive"]:
            size = size + 2 * size.amax(-1, keepdim=True)
        return (1e-6 + 0.505 * kind.eps) * size + kind.eps * kind.tiny

    def pick(self) -> tuple[str, dict[str, Any]]:
        """Returns one weight at random: what all of its keys start with, and its entry."""
        key = random.choice(sorted(self.weights))
        return key.removesuffix(".weight"), self.weights[key]

    def copy(self) -> Path:
        shutil.rmtree("model", ignore_errors=True)
        shutil.copytree(self.folder / "model", "model", copy_function=shutil.copyfile)
        Path("model").chmod(0o755)
        return Path(self.facts["open"])

    def with_tensor(self, key: str, tensor: Tensor | None) -> Path:
        """Copies the checkpoint, with one tensor replaced or left out."""
        path = self.copy()
        for file in Path("model").glob("*.safetensors"):
            if key in (state := load(file)):
                with safe_open(file, "pt") as opened:
                    metadata = opened.metadata()
                save_file({k: v for k, v in (state | {key: tensor}).items() if v is not None}, file, metadata)
        if tensor is None and (index := read_json(Path("model", INDEX))):
            del index["weight_map"][key]
            index["metadata"]["total_size"] -= self.stored[key].nbytes
            Path("model", INDEX).write_text(json.dumps(index))
        return path

    def with_field(self, field: str, value: object) -> Path:
        """Copies the checkpoint, with a field changed wherever a JSON file gives it a value."""
        path = self.copy()
        for file in Path("model").glob("*.json"):
            edited = json.loads(file.read_text(), object_hook=lambda o: o | {field: value} if o.get(field) else o)
            file.write_text(json.dumps(edited))
        return path


@contextlib.contextmanager
def context(what: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        raise AssertionError(f"{what}: {error}") from None


def listing(ws: Wscope, case: Case) -> None:
    rows = {row["key"]: row for row in ws.json("list", case.path, "--sha256")["tensors"]}
    same_keys(rows, case.stored)
    for key, tensor in case.stored.items():
        equal({field: rows[key][field] for field in ("dtype", "shape", "sha256")}, outline(tensor), key)


def encodings(ws: Wscope, case: Case) -> None:
    """The scheme may have any name."""
    got = {row["key"]: row["encoding"] for row in ws.json("list", case.path)["tensors"] if row.get("encoding")}
    with context("rows with an encoding"):
        same_keys(got, [weight["stored_key"] for weight in case.weights.values()])
    for key, weight in case.weights.items():
        own = got[weight["stored_key"]]
        need(own.get("scheme"), f"{key} has no scheme")
        equal([own.get("key"), own.get("shape")], [key, weight["shape"]], "logical key and shape")
        with context(f"companions of {key}"):
            same_keys(own.get("companions", []), weight["companions"])


def statistics(ws: Wscope, case: Case) -> None:
    rows = {row["key"]: row for row in ws.json("stats", case.path)["tensors"]}
    for key, weight in case.weights.items():
        need(weight["stored_key"] in rows, f"no row for {weight['stored_key']}")
        row, want, slack = rows[weight["stored_key"]], case.values[key], case.slack(key)
        equal([row["count"], row["nan"], row["inf"]], [want.numel(), 0, 0], f"{key} count, nan, inf")
        equal(sum(row["histogram"]["counts"]), want.numel(), f"{key} histogram total")
        near(row["min"], want.min(), slack.max(), f"{key} min")
        near(row["max"], want.max(), slack.max(), f"{key} max")
        near(row["mean"], want.mean(), slack.mean(), f"{key} mean")
        near(row["std"], want.std(correction=0), slack.square().mean().sqrt(), f"{key} std")
        near(row["l2"], want.norm(), slack.norm(), f"{key} l2")


def widening(ws: Wscope, case: Case) -> None:
    out = Path("wide" if case.path.is_dir() else "wide.safetensors")
    ws.run("convert", case.path, out, "--dtype", "float32")
    got = load(out)
    for key, want in case.values.items():
        need(key in got, f"no {key}")
        equal((got[key].dtype, [*got[key].shape]), (torch.float32, [*want.shape]), key)
        wrong = ~((got[key] - want).abs() <= case.slack(key))
        if wrong.any():
            place = tuple(wrong.nonzero()[0].tolist())
            need(False, f"{key}{[*place]} is {got[key][place]:.7g}, not {want[place]:.7g}; {wrong.sum()} are wrong")
    same_keys(got, [*case.values, *case.plain])
    same(got, {key: tensor.float() if tensor.is_floating_point() else tensor for key, tensor in case.plain.items()})
    equal([*declarations(out)], [], "still declared")
    before, after = read_json(case.path / "config.json"), read_json(out / "config.json")
    kept = [field for field in before if field not in (*DECLARING_FIELDS, "dtype", "torch_dtype")]
    equal([field for field in kept if field not in after or after[field] != before[field]], [], "config fields lost")


def comparing(ws: Wscope, case: Case) -> None:
    """The original is made up: each weight's values, with an amount of noise of its own."""
    noise = {key: random.uniform(0.05, 0.3) * want.std() * torch.randn(want.shape) for key, want in case.values.items()}
    original = {key: (want + noise[key]).float() for key, want in case.values.items()}
    save_file(original | case.plain, "original.safetensors")
    listed = ws.json("diff", "original.safetensors", case.path, status=(1,))["tensors"]
    rows = {row["left"]: row for row in listed}
    for key, left in original.items():
        need(key in rows and rows[key]["right"] in (key, case.weights[key]["stored_key"]), f"{key} is not paired")
        equal(rows[key]["status"], "changed", key)
        size = left.double().norm()
        near(rows[key]["rel_l2"], (case.values[key] - left).norm() / size, case.slack(key).norm() / size, key)
    lone = [row["left"] or row["right"] for row in listed if row["status"].startswith("only")]
    equal([key for key in lone if key not in case.facts["markers"]], [], "lone keys")


def keeping(ws: Wscope, case: Case) -> None:
    out = Path("kept" if case.path.is_dir() else "kept.safetensors")
    ws.run("convert", case.path, out, "--dtype", "float32", "--cast", "*=keep")
    got = load(out)
    same_keys(got, case.stored)
    same(got, case.stored)
    want = declarations(case.path)
    equal([name for name in want if declarations(out).get(name) != want[name]], [], "lost or changed")


def decode(case: Case, ws: Wscope) -> None:
    """Each job is tried, so that the one line names all that fail."""
    jobs = {"list": listing, "stats": statistics, "convert": widening, "diff": comparing, "keep": keeping}
    faults = []
    for name, job in (jobs | {"encoding": encodings}).items():
        try:
            job(ws, case)
        except AssertionError as error:
            faults.append(f"[{name}] {error}")
    need(not faults, " ".join(faults))


def altered(tensor: Tensor, value: float) -> Tensor:
    """Sets one element. A byte that is an exponent can only be made a NaN."""
    if tensor.dtype in (torch.uint8, torch.float8_e8m0fnu):
        flat, value = tensor.view(torch.uint8).flatten().clone(), 255
    else:
        flat = tensor.double().flatten()
    flat[random.randrange(len(flat))] = value
    return (flat.view(tensor.dtype) if flat.dtype == torch.uint8 else flat.to(tensor.dtype)).reshape(tensor.shape)


def scales_of(weight: dict[str, Any]) -> list[str]:
    return [weight["scale_key"], *(key for key in weight["companions"] if key.endswith(GLOBAL_SCALES))]


def audit_clean(case: Case, ws: Wscope) -> None:
    ws.clean(case.path)


def audit_bad_scale(case: Case, ws: Wscope) -> None:
    for value in (nan, inf) if case.facts["signed_scales"] else (nan, inf, -0.5):
        module, weight = case.pick()
        for key in scales_of(weight):
            scale = case.stored[key]
            planted = nan if value == inf and scale.dtype == torch.float8_e4m3fn else value  # It has no infinity.
            with context(f"{planted} in {key}"):
                ws.finds(case.with_tensor(key, altered(scale, planted)), ("bad-scale",), module)


def audit_missing_scale(case: Case, ws: Wscope) -> None:
    """Lost zero points may be called by either name."""
    module, weight = case.pick()
    offsets = [key for key in weight["companions"] if key.endswith(OFFSETS)]
    for key in scales_of(weight) + offsets:
        with context(f"without {key}"):
            path = case.with_tensor(key, None)
            ws.finds(path, ("missing-scale", "quantization-mismatch") if key in offsets else ("missing-scale",), module)
            ws.refuses(path, module)


def misfits(case: Case, weight: dict[str, Any]) -> Iterator[tuple[str, Tensor]]:
    """Companions that no reading of the scheme can fit to the weight."""
    for key in (weight["scale_key"], *(key for key in weight["companions"] if key.endswith(OFFSETS))):
        tensor = case.stored[key]
        if tensor.numel() == 1 and tensor.ndim < 2:
            yield key, tensor.reshape(1).repeat(max(weight["shape"]) + 1)
        else:
            yield key, torch.cat([tensor.view(torch.uint8), tensor[:1].view(torch.uint8)]).view(tensor.dtype)
    for key in weight["companions"]:
        if key.endswith("g_idx"):
            for group in (int(case.stored[key].max()) + 1, -7):
                yield key, altered(case.stored[key], group)
        elif key.endswith(".weight_shape"):
            yield key, case.stored[key] * torch.tensor([1, 2])


def audit_mismatch(case: Case, ws: Wscope) -> None:
    module, weight = case.pick()
    for key, tensor in misfits(case, weight):
        with context(f"a wrong {key}"):
            path = case.with_tensor(key, tensor)
            ws.finds(path, ("quantization-mismatch",), module)
            ws.refuses(path, module)
    for field, value in case.facts["contradictions"].items():
        with context(f"{field} set to {value}"):
            path = case.with_field(field, value)
            ws.finds(path, ("quantization-mismatch",), "")
            ws.refuses(path, "")


def audit_lookalikes(ws: Wscope) -> None:
    """Plain fp8 needs no scale, and a parameter is not a quantization's scale just for its name."""
    state = {
        "blocks.0.linear.weight": torch.randn(8, 32).to(torch.float8_e4m3fn),
        "blocks.0.norm.scale": torch.randn(32),
        "blocks.0.adapter.weight": torch.randn(8, 32),
        "blocks.0.adapter.scales": -torch.rand(8, 1),
        "blocks.0.adapter.biases": torch.randn(8, 1),
        "layer_scales": -torch.rand(4),
        "logit_scale": torch.tensor(-2.0),
    }
    save_file(state, "in.safetensors")
    ws.clean("in.safetensors")
    ws.run("convert", "in.safetensors", "out.safetensors", "--dtype", "float32")
    same(load("out.safetensors"), {key: tensor.float() for key, tensor in state.items()})


def all_checks(folder: Path) -> dict[str, Callable[[Wscope], None]]:
    cases = [Case(path.parent) for path in sorted(folder.glob("*/expected.json"))]
    if not cases:
        sys.exit(f"no cases in {folder}")
    checks: dict[str, Callable[[Wscope], None]] = {}
    for check in (decode, audit_clean, audit_bad_scale, audit_missing_scale, audit_mismatch):
        checks |= {f"{check.__name__}_{case.folder.name}": partial(check, case) for case in cases}
    checks[audit_lookalikes.__name__] = audit_lookalikes
    return checks


if __name__ == "__main__":
    sys.exit(main(all_checks(CASES)))
