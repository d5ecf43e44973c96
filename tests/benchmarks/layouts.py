"""Time the conversion of four Megatron ranks: layouts.py WSCOPE DIR [--runs N].

DIR gains a Llama of 1.9 GB in bfloat16. The job holds if it is within a fifth of the floor, in under 200 MB.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
from pathlib import Path

import torch
from compare import MEMORY_GOAL_MB, run
from copying import copy_floor

RANKS, LAYERS, HIDDEN, INNER, HEADS, GROUPS, TOKENS = 4, 18, 2048, 5632, 32, 8, 32000
CONFIG = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "num_key_value_heads": GROUPS,
    "vocab_size": TOKENS,
    "tie_word_embeddings": False,
}


def rank_state() -> dict[str, torch.Tensor]:
    shapes = {name: (TOKENS // RANKS, HIDDEN) for name in ("embedding.word_embeddings", "output_layer")}
    norms = ["decoder.final_layernorm"]
    for layer in (f"decoder.layers.{number}" for number in range(LAYERS)):
        shapes[f"{layer}.self_attention.linear_qkv"] = ((HEADS + 2 * GROUPS) * HIDDEN // HEADS // RANKS, HIDDEN)
        shapes[f"{layer}.self_attention.linear_proj"] = (HIDDEN, HIDDEN // RANKS)
        shapes[f"{layer}.mlp.linear_fc1"] = (2 * INNER // RANKS, HIDDEN)
        shapes[f"{layer}.mlp.linear_fc2"] = (HIDDEN, INNER // RANKS)
        norms += [f"{layer}.input_layernorm", f"{layer}.pre_mlp_layernorm"]
    state = {f"{name}.weight": torch.randn(shape).bfloat16() for name, shape in shapes.items()}
    return state | {f"{name}.weight": torch.ones(HIDDEN).bfloat16() for name in norms}


def make_inputs() -> list[Path]:
    files = [Path(f"megatron/iter_0000001/mp_rank_{rank:02}/model_optim_rng.pt") for rank in range(RANKS)]
    for file in files:
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            torch.save({"model": rank_state(), "checkpoint_version": 3.0}, file)
    Path("llama-config").mkdir(exist_ok=True)
    Path("llama-config/config.json").write_text(json.dumps(CONFIG))
    return files


def measure(wscope: str, files: list[Path]) -> tuple[float, float, float]:
    options = ["--layout", "huggingface", "--config-from", "llama-config"]
    seconds, megabytes, _ = run([wscope, "convert", "megatron/iter_0000001", "out", *options])
    written = Path("out/model.safetensors").stat().st_size
    shutil.rmtree("out")
    return seconds, megabytes, copy_floor(files, written)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wscope", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    wscope = str(args.wscope.resolve())
    os.chdir(args.dir)
    files = make_inputs()
    runs = [measure(wscope, files) for _ in range(args.runs)]
    seconds, megabytes, floor = map(statistics.median, zip(*runs, strict=True))
    print(f"wscope {seconds:.2f} s {megabytes:.0f} MB | floor {floor:.2f} s | {seconds / floor:.2f}x the floor")
    return int(seconds > 1.2 * floor or megabytes > MEMORY_GOAL_MB)


if __name__ == "__main__":
    sys.exit(main())
