"""Hold --layout against each training framework's logits: check_layouts.py WSCOPE [GLOB...]."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from layout_harness import (
    CASES,
    HEADS,
    LAYOUT,
    NO_WEIGHTS,
    Case,
    State,
    Wscope,
    all_cases,
    context,
    equal,
    has_outlines,
    load,
    main,
    matches,
    same_keys,
    store,
)


def convert(case: Case, ws: Wscope) -> None:
    case.convert(ws)
    has_outlines("out", case.facts["tensors"])
    case.gives_logits("out")


def own_config(case: Case, ws: Wscope) -> None:
    """With no --config-from, the config comes from the checkpoint's records, and is never guessed."""
    if case.facts["own_config"]:
        ws.run("convert", case.path, "out", *LAYOUT)
        case.gives_logits("out")
    else:
        case.convert(ws)
        ws.refuses(case.path, *LAYOUT, naming="--config-from")


def contradiction(case: Case, ws: Wscope) -> None:
    case.convert(ws)
    Path("wrong").mkdir()
    for edit in case.facts["contradictions"]:
        config = case.config | edit
        if kinds := config.get("layer_types"):
            config["layer_types"] = (2 * kinds)[: config["num_hidden_layers"]]
        Path("wrong/config.json").write_text(json.dumps(config))
        with context(f"with {edit}"):
            ws.refuses(case.path, *LAYOUT, "--config-from", "wrong")
    Path("wrong/config.json").write_text(json.dumps(case.config).removesuffix("}") + ",}")
    ws.refuses(case.path, *LAYOUT, "--config-from", "wrong", naming="not valid JSON")


def missing_rank(case: Case, ws: Wscope) -> None:
    """Only the first must be named: of the last, the others may leave no trace but their shapes."""
    case.convert(ws)
    for index, file in enumerate(map(Path, case.facts["rank_files"])):
        name = file.parent.name if file.parent.name.startswith("mp_rank") else file.name
        with context(f"without {name}"):
            ws.refuses(case.copy_without(name), *case.options, naming="" if index else name)


def differences(case: Case, ws: Wscope) -> dict[str, str]:
    """Requires diff to pair every weight, and returns the status of each pair that differs."""
    run = ws.run("diff", case.path, "out", "--all", "--json", status=(0, 1))
    rows = json.loads(run.stdout)["tensors"]
    statuses = {row["right"]: row["status"] for row in rows if row["left"] and row["right"]}
    same_keys(statuses, case.facts["tensors"])
    spare = NO_WEIGHTS + HEADS * case.config["tie_word_embeddings"]
    equal([row["left"] for row in rows if not row["right"] and not matches(row["left"], spare)][:2], [], "unpaired")
    equal(run.returncode, int(any(row["status"] not in ("identical", "cast") for row in rows)), "the exit status")
    trimmed = {(key, "shape") for key in case.facts["padded"]}
    return {
        k: status
        for k, status in statuses.items()
        if status not in ("identical", "cast") and (k, status) not in trimmed
    }


def diff(case: Case, ws: Wscope) -> None:
    """Then two rows of one key matrix change places, which no statistic of the whole matrix shows."""
    case.convert(ws)
    equal(differences(case, ws), {}, "differences")
    state, key = load("out"), f"model.layers.{case.config['num_hidden_layers'] - 1}.self_attn.k_proj.weight"
    state[key][[0, -1]] = state[key][[-1, 0]]
    store(state, "out")
    equal(differences(case, ws), {key: "changed"}, "differences after an edit")


def in_parts(case: Case, ws: Wscope) -> None:
    for part in (2, 1):
        ws.run("convert", case.path, "out", *case.options, "--max-shard-size", "20KB", "--part", f"{part}/2")
    ws.run("convert", case.path, "out", *case.options, "--max-shard-size", "20KB", "--finish")
    has_outlines("out", case.facts["tensors"])


def changed_rank(ws: Wscope, change: Callable[[State], object], naming: str) -> None:
    case = Case(CASES / "meta-llama3")
    case.convert(ws)
    source = case.copy_without("nothing")
    for file in source.glob("*.pth"):
        state = torch.load(file, weights_only=True)
        change(state)
        torch.save(state, file)
    ws.refuses(source, *case.options, naming=naming)


def replicas_that_differ(ws: Wscope) -> None:
    changed_rank(ws, lambda state: state["norm.weight"].normal_(), "norm.weight")


def weight_without_a_rule(ws: Wscope) -> None:
    changed_rank(ws, lambda state: state.update({"layers.0.gate.alpha": torch.ones(4)}), "gate.alpha")


def all_checks() -> dict[str, Callable[[Wscope], None]]:
    checks = {check.__name__: check for check in (replicas_that_differ, weight_without_a_rule)}
    for check in (convert, own_config, contradiction, missing_rank, diff, in_parts):
        checks |= {f"{check.__name__}_{case.folder.name}": partial(check, case) for case in all_cases()}
    return checks


if __name__ == "__main__":
    sys.exit(main(all_checks()))
