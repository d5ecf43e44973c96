"""Pair the names of adapters and ports with a file's: check_model_names.py WSCOPE [GLOB...]."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from layout_harness import (
    Wscope,
    equal,
    load,
    loaded,
    main,
    need,
    same_keys,
    save_model,
    store,
)
from safetensors.torch import load_file, save_file

ADAPTERS: dict[str, dict[str, Any]] = {
    "gemma3": {"target_modules": ["q_proj", "v_proj", "down_proj", "fc1"]},
    "qwen2_5_vl": {"target_modules": ["q_proj", "up_proj", "qkv"]},
    "vit": {"target_modules": ["q_proj", "v_proj", "o_proj", "fc1", "fc2"], "modules_to_save": ["classifier"]},
    "gpt_neox": {"target_modules": ["query_key_value", "lm_head"]},
}


def lora(kind: str, ws: Wscope, tower: str = "vision_tower.") -> None:
    """The adapter has the names of transformers' modules, and the base file the published ones."""
    model_class = type(save_model(kind, "base"))
    store({key.replace("vision_tower.", tower): value for key, value in load("base").items()}, "base")
    model = loaded("base", model_class)
    tuned = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=6, **ADAPTERS[kind]))
    for name, weight in tuned.named_parameters():
        if "lora_" in name or "modules_to_save" in name:
            weight.normal_(0, 0.2)
    tuned.save_pretrained("adapter")
    tuned.merge_and_unload().save_pretrained("merged")
    base, want = load("base"), load("merged")
    targets = {
        key.removeprefix("base_model.model.").replace(".lora_A", "") for key in load("adapter") if "lora_A" in key
    }
    need(targets - base.keys() and want.keys() == base.keys(), "transformers no longer renames this model")
    steps = [{"op": "merge_lora", "path": "adapter"}]
    Path("recipe.json").write_text(json.dumps({"format": "weightscope-recipe", "version": 1, "steps": steps}))
    ws.run("convert", "base", "out", "--recipe", "recipe.json")
    got = load("out")
    same_keys(got, want)
    for key, value in want.items():
        equal((got[key].dtype, got[key].shape), (value.dtype, value.shape), key)
        gap = (got[key] - value).abs().max()
        need(gap <= (0 if value.equal(base[key]) else 1e-6), f"{key} is off by {gap:.3g}")
    loaded("out", model_class)


def lora_classifier(kind: str, ws: Wscope) -> None:
    """The base is a language model, so the head and the labels are new to it."""
    save_model(kind, "base")
    loader = transformers.AutoModelForSequenceClassification
    model = loader.from_pretrained("base", num_labels=3, local_files_only=True)
    tuned = peft.get_peft_model(model, peft.LoraConfig(r=2, task_type="SEQ_CLS", init_lora_weights=False))
    tuned.save_pretrained("adapter")
    steps = [{"op": "merge_lora", "path": "adapter"}]
    Path("recipe.json").write_text(json.dumps({"format": "weightscope-recipe", "version": 1, "steps": steps}))
    ws.run("convert", "base", "out", "--recipe", "recipe.json")
    merged, tokens = loaded("out", loader), torch.tensor([[3, 9, 27]])
    equal(merged.config.architectures, [type(model).__name__], "architectures")
    need(torch.allclose(merged(tokens).logits, tuned.eval()(tokens).logits, atol=1e-4), "the logits differ")


def port(ws: Wscope) -> None:
    """A port has its own names, turned kernels and another dtype. Its one wrong tensor is found through its peers."""
    save_model("llama", "model", num_hidden_layers=4)
    source, wrong = load("model"), "model.layers.2.mlp.up_proj.weight"

    def ported(key: str) -> str:
        return "net/" + key.replace("model.layers.", "block_").replace("_proj.weight", "/kernel")

    values = source | {wrong: source[wrong] * 1.1}
    turned = {ported(k): (v.T if "_proj" in k else v).bfloat16().contiguous() for k, v in values.items()}
    save_file(turned, "port.safetensors")
    options = ("--match-values", "--save-rules", "rules.json", "--json")
    rows = json.loads(ws.run("diff", "model", "port.safetensors", *options, status=(1,)).stdout)["tensors"]
    equal({row["left"]: row["right"] for row in rows}, {key: ported(key) for key in source}, "pairs")
    equal([row["left"] for row in rows if row.get("realigned", row)["rel_l2"] > 0.01], [wrong], "wrong tensors")
    ws.run("convert", "model", "renamed.safetensors", "--recipe", "rules.json")
    same_keys(load_file("renamed.safetensors"), turned)


def all_checks() -> dict[str, Callable[[Wscope], None]]:
    checks = {f"lora_{kind}": partial(lora, kind) for kind in ADAPTERS}
    checks |= {f"lora_classifier_{kind}": partial(lora_classifier, kind) for kind in ("llama", "gpt_neox")}
    return checks | {
        "lora_gemma3_older_file": partial(lora, "gemma3", tower="vision_tower.vision_model."),
        "port": port,
    }


if __name__ == "__main__":
    sys.exit(main(all_checks()))
