"""Hold `wscope diff` against the real libraries."""

import sys
from pathlib import Path

import torch
from harness import Wscope, altered, equal, main, near, same, save
from torch import inf, nan, randn, tensor


def diff_statuses(ws: Wscope) -> None:
    """Each pair gets its own status; a rounded copy with one wrong element is changed, not cast."""
    w = randn(6, 8)
    left = {key: w.clone() for key in "abcdef"} | {"g": w.half()}
    right = {"a": w, "b": w.half(), "c": w + 1, "d": w.clone().view(8, 6), "f": altered(w.half(), 5, 9), "g": w.clone()}
    statuses = {"a": "identical", "b": "cast", "c": "changed", "d": "shape", "e": "only_left", "f": "changed"}
    ws.diff(left, right | {"h": randn(2)}, exits=1, **statuses, g="cast", h="only_right")


def diff_tolerance(ws: Wscope) -> None:
    """There is no tolerance by default; within --atol or --rtol a pair is close and the exit status 0."""
    w = 100 + torch.rand(999)
    for option, value, exits in [("--atol", "1e-2", 0), ("--atol", "1e-4", 1), ("--rtol", "1e-4", 0)]:
        ws.diff({"w": w}, {"w": w + 1e-3}, option, value, exits=exits, w="changed" if exits else "close")
    ws.diff({"w": w}, {"w": w + 1e-3}, exits=1, w="changed")


def diff_exit_statuses_and_unreadable(ws: Wscope) -> None:
    """No difference is 0, a lone key 1 and a damaged file 2; with --partial only the cut tensor is unreadable."""
    state = {"a": randn(99), "b": randn(99)}
    ws.diff(state, state, exits=0, a="identical", b="identical")
    ws.diff(state, {"a": state["a"]}, exits=1, a="identical", b="only_left")
    Path("cut.safetensors").write_bytes(Path(save(state)).read_bytes()[:-4])
    ws.refuses("diff", "in.safetensors", "cut.safetensors", naming=("cut.safetensors",))
    rows = ws.json("diff", "in.safetensors", "cut.safetensors", "--partial", status=(1, 2))["tensors"]
    same({row["left"]: row["status"] for row in rows}, {"a": "identical", "b": "unreadable"})


def diff_one_flipped_bit(ws: Wscope) -> None:
    """The lowest bit of one element among millions makes the tensor changed, with a count of 1."""
    left = {"last": randn(2**21 + 13), "inner": randn(2**21 + 13).bfloat16()}
    right = {key: value.clone() for key, value in left.items()}
    right["last"].view(torch.int32)[-1] ^= 1
    right["inner"].view(torch.int16)[torch.randint(2**21, ())] ^= 1
    rows = ws.diff(left, right, exits=1, last="changed", inner="changed")
    equal([row["changed"] for row in rows.values()], [1, 1], "changed")


def diff_nan_equals_nan(ws: Wscope) -> None:
    """NaN equals NaN, whatever its bits, and differs from a number."""
    w = tensor([nan, inf, nan, 1])
    right = {"a": w, "b": w.bfloat16(), "c": tensor([-nan, inf, 0, 1])}
    rows = ws.diff({key: w.clone() for key in "abc"}, right, exits=1, a="identical", b="cast", c="changed")
    equal(rows["c"]["changed"], 1, "changed")


def diff_permuted(ws: Wscope) -> None:
    """A transposed copy is changed although its statistics match; other strides over equal values are identical."""
    w = randn(32, 32)
    left, right = save({"a": w, "b": w.T}, "in.pt"), {key: w.T.contiguous() for key in "ab"}
    ws.diff(left, right, exits=1, a="changed", b="identical")


def diff_export_is_cast(ws: Wscope) -> None:
    """A float32 .pt against its bfloat16 safetensors export is cast, with exit status 0."""
    w = randn(301, 67)
    ws.diff(save({"w": w}, "in.pt"), {"w": w.bfloat16()}, exits=0, w="cast")


def diff_wrapper_prefixes(ws: Wscope) -> None:
    """Keys under "module." and "_orig_mod." align with bare keys, on either side, with no rule."""
    state = {"fc.weight": randn(3, 4), "fc.bias": randn(3)}
    for prefix in ("module.", "_orig_mod.", "module._orig_mod."):
        paths = [save({prefix + key: value for key, value in state.items()}, "in.pt"), save(state)]
        for order in (paths, paths[::-1]):
            equal([row["status"] for row in ws.json("diff", *order)["tensors"]], ["identical"] * 2, prefix)


def diff_rename(ws: Wscope) -> None:
    """--rename rules, in order, turn left keys into right keys."""
    left = {"h.0.gamma": randn(5), "h.1.gamma": randn(5)}
    right = {"layers.0.weight": left["h.0.gamma"], "layers.1.weight": left["h.1.gamma"]}
    rules = ["--rename", r"^h\.(\d+)=>layers.\1", "--rename", r"^(layers.*)gamma$=>\1weight"]
    ws.diff(left, right, *rules, exits=0, **dict.fromkeys(right, "identical"))


def diff_only_changed(ws: Wscope) -> None:
    """--only-changed gives exit status 0 only if nothing outside its globs differs or is missing."""
    base = {key: randn(9) for key in ("l.0.attn.q.weight", "l.0.mlp.weight", "head.weight")}
    merged = base | {"l.0.attn.q.weight": randn(9), "head.weight": randn(9)}
    missing = {key: value for key, value in merged.items() if "mlp" not in key}
    for right, exits in [(merged, 0), (merged | {"l.0.mlp.weight": randn(9)}, 1), (missing, 1)]:
        globs = ["--only-changed", "*.attn.*", "--only-changed", "head"]
        ws.run("diff", save(base), save(right, "right.safetensors"), *globs, status=(exits,))


def diff_figures(ws: Wscope) -> None:
    """changed, max_abs, rel_l2 and cosine match float64, for tiny and large changes and across dtypes."""
    w = randn(300_007)
    right = {"tiny": w + 1e-5 * randn(len(w)) * (w > 0), "large": (3 * w + randn(len(w))).bfloat16()}
    rows = ws.diff({key: w.clone() for key in right}, right, exits=1, tiny="changed", large="changed")
    for key, row in rows.items():
        a, b = w.double(), right[key].double()
        figures = {"max_abs": (b - a).abs().max(), "rel_l2": (b - a).norm() / a.norm()}
        for field, figure in (figures | {"cosine": a @ b / a.norm() / b.norm()}).items():
            near(row[field], figure.item(), f"{key} {field}")
    equal(rows["tiny"]["changed"], int((right["tiny"] != w).sum()), "changed")


if __name__ == "__main__":
    sys.exit(main(globals()))
