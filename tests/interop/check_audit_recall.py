#!/usr/bin/env python3
"""Plant one fault of each kind in tiny models of unlike families, and require that the audit names it."""

import random
import sys
from pathlib import Path

import torch
from harness import Wscope, equal, main
from planted_faults import FAULTS, build
from safetensors.torch import save_file


def finds_every_fault(ws: Wscope, family: str) -> None:
    chance = random.Random(torch.initial_seed())
    model = build(family, Path("model"), chance)
    equal(ws.audit("model", "error", "warning"), [], "alarms on the sound model")
    missed = []
    for kind, fault in FAULTS.items():
        if plantings := fault(model):
            name, changes = chance.choice(plantings)
            state = {key: value for key, value in (model.state | changes).items() if value is not None}
            save_file(state, "model/model.safetensors", {"format": "pt"})
            named = [key for keys in ws.audit("model", "error", "warning") for key in keys]
            if not any(key == name or key.startswith(f"{name}.") for key in named):
                missed.append(f"{kind}: {name}")
    equal(missed, [], "faults that nothing names")


def audit_recall_in_a_dense_model(ws: Wscope) -> None:
    finds_every_fault(ws, "llama")


def audit_recall_in_experts_after_dense_layers(ws: Wscope) -> None:
    finds_every_fault(ws, "deepseek_v3")


def audit_recall_in_a_hybrid(ws: Wscope) -> None:
    finds_every_fault(ws, "jamba")


def audit_recall_in_an_encoder_and_decoder(ws: Wscope) -> None:
    finds_every_fault(ws, "t5")


def audit_recall_in_a_convolutional_model(ws: Wscope) -> None:
    finds_every_fault(ws, "resnet")


def audit_ignore_silences_one_check(ws: Wscope) -> None:
    model = build("llama", Path("model"), random.Random(0))
    del model.state["model.norm.weight"]
    save_file(model.state, "model/model.safetensors", {"format": "pt"})
    ws.run("audit", "model", "--ignore", "spike", status=(1,))
    equal(ws.json("audit", "model", "--ignore", "missing-tensor")["ignored"], 1, "ignored findings")
    ws.refuses("audit", "model", "--ignore", "missing-tensors", naming=("missing-tensors", "wrong-shape"))


if __name__ == "__main__":
    sys.exit(main(globals()))
