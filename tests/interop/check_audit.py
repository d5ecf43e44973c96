"""Hold `wscope audit` against the real libraries."""

import json
import shutil
import sys
from pathlib import Path

import torch
from harness import (
    CORPUS,
    UP,
    Wscope,
    altered,
    edit_json,
    equal,
    llama,
    main,
    need,
    outline,
    same,
    save,
    save_shards,
    training_run,
)
from torch import inf, nan, randn


def audit_healthy(ws: Wscope) -> None:
    """A -inf causal mask, zero biases and one 30-sigma outlier raise no error or warning."""
    planted = {"model.causal_mask": torch.full((64, 64), -inf).triu(1), UP: altered(randn(96, 64), 99, 30) / 50}
    equal(ws.audit(llama(**planted), "error", "warning"), [], "keys of errors and warnings")


def audit_nan_and_inf(ws: Wscope) -> None:
    """One NaN, +Inf or -Inf in a weight is an error naming the key."""
    for value in (nan, inf, -inf):
        ws.flags(llama(**{UP: altered(randn(96, 64) / 50, -1, value)}), UP, "error")


def audit_negative_second_moment(ws: Wscope) -> None:
    """One negative value in exp_avg_sq is an error naming the key; the untouched run has no error."""
    state, _ = training_run()
    equal(ws.audit(save(state, "in.pt"), "error"), [], "keys of errors")
    state["optimizer"]["state"][2]["exp_avg_sq"][1, 3] = -1e-9
    ws.flags(save(state, "in.pt"), "optimizer.state.2.exp_avg_sq", "error")


def audit_empty_weight(ws: Wscope) -> None:
    """An exported weight of shape [0] is an error naming the key."""
    ws.flags(llama(**{UP: randn(0)}), UP, "error")


def audit_zero_matrix_and_spike(ws: Wscope) -> None:
    """An all-zero matrix among non-zero peers, or one value of 50,000, is at least a warning naming the key."""
    for weight in (torch.zeros(96, 64), altered(randn(96, 64) / 50, 99, 50_000)):
        ws.flags(llama(**{UP: weight}), UP, "error", "warning")


def audit_config_dtype(ws: Wscope) -> None:
    """A config dtype that disagrees with the weights is at least a warning."""
    equal(ws.audit(llama(), "error", "warning"), [], "keys of errors and warnings before the edit")
    edit_json("model/config.json", dtype="bfloat16")
    need(ws.audit("model", "error", "warning"), "no warning")


def audit_stale_duplicate(ws: Wscope) -> None:
    """A second copy of a tensor, in an earlier or a later shard, is a warning, and the index wins."""
    shards = [{"v": randn(9), "w": randn(9)}, {"v": randn(9), "w": randn(9)}]
    ws.flags(save_shards(shards, {"w": 0, "v": 1}), "w", "warning")
    same(ws.convert("model"), {"w": shards[0]["w"], "v": shards[1]["v"]})


def audit_moments_of_no_weight(ws: Wscope) -> None:
    """State that is keyed by position is judged too, when one parameter's moments fit no weight."""
    model = torch.nn.Sequential(*(torch.nn.Linear(8, 8) for _ in range(4)))
    optimizer = torch.optim.AdamW(model.parameters())
    model(randn(3, 8)).sum().backward()
    optimizer.step()
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    equal(ws.audit(save(state, "in.pt"), "error", "warning"), [], "alarms on the sound state")
    state["optimizer"]["state"][2] |= {"exp_avg": randn(5, 8), "exp_avg_sq": torch.rand(5, 8)}
    ws.flags(save(state, "in.pt"), "optimizer.state.2.exp_avg", "warning")


def audit_logged_infinity(ws: Wscope) -> None:
    """An infinite gradient norm in a log is no error, but the same value in the model beside it is."""
    log = {"log_scalars": {"grad_norm": altered(torch.rand(9), 2, torch.inf)}}
    equal(ws.audit(save({"state_dict": {"weight": randn(5, 9)}, "hub": log}, "in.pt"), "error"), [], "errors")
    broken = {"state_dict": {"weight": altered(randn(5, 9), 3, torch.inf)}, "hub": log}
    equal(ws.audit(save(broken, "in.pt"), "error"), [["state_dict.weight"]], "errors")


def audit_names_the_cause(ws: Wscope) -> None:
    """`list` names the file and says that it is an LFS pointer, an HTML page, or truncated."""
    for case in ("lfs-pointer", "html-page", "truncated-safetensors", "truncated-pt", "truncated-gguf"):
        file = json.loads((CORPUS / f"bad-{case}" / "expected.json").read_text())["open"]
        shutil.copy(CORPUS / f"bad-{case}" / file, file)
        ws.refuses("list", file, naming=(file, case.partition("-")[0]))


def audit_partial(ws: Wscope) -> None:
    """With --partial, `list` gives the digests of the whole tensors of a cut file, and none for the cut one."""
    state = {"a": randn(99), "b": randn(99)}
    Path("cut.safetensors").write_bytes(Path(save(state)).read_bytes()[:-4])
    rows = ws.json("list", "cut.safetensors", "--partial", "--sha256", status=(0, 2))["tensors"]
    same({row["key"]: row["sha256"] for row in rows if row.get("sha256")}, {"a": outline(state["a"])["sha256"]})


if __name__ == "__main__":
    sys.exit(main(globals()))
