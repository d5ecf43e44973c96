"""Time a mean of four and a slerp against mergekit on the CPU: merging.py WSCOPE MERGEKIT_YAML DIR [--runs N].

DIR gains four Llamas in bfloat16, of 1.1 GB each with the usual nine layers. A job holds if it is three times as fast
as mergekit or within a fifth of the floor, in under 200 MB.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
from pathlib import Path

import torch
import transformers
from compare import MEMORY_GOAL_MB, run
from copying import copy_floor
from safetensors.torch import save_file

MODELS = [f"soup-{number}" for number in range(4)]
JOBS = {
    "mean of four": (MODELS, "mean", {"merge_method": "linear", "parameters": {"weight": 1.0}}),
    "slerp": (MODELS[:2], "slerp", {"merge_method": "slerp", "base_model": MODELS[0], "parameters": {"t": 0.5}}),
}


def make_inputs(layers: int, hidden: int) -> None:
    sizes = {"hidden_size": hidden, "intermediate_size": hidden * 11 // 4, "num_key_value_heads": 8}
    config = transformers.LlamaConfig(num_hidden_layers=layers, architectures=["LlamaForCausalLM"], **sizes)
    with torch.device("meta"):
        shapes = {key: value.shape for key, value in transformers.LlamaForCausalLM(config).state_dict().items()}
    for name in MODELS:
        if not Path(name, "config.json").exists():
            Path(name).mkdir(exist_ok=True)
            weights = {key: (0.02 * torch.randn(shape)).bfloat16() for key, shape in shapes.items()}
            save_file(weights, f"{name}/model.safetensors", {"format": "pt"})
            config.save_pretrained(name)


def measure(command: list[str]) -> tuple[float, float]:
    seconds, megabytes, _ = run(command)
    shutil.rmtree("merged")
    return seconds, megabytes


def holds(job: str, wscope: str, mergekit: str, runs: int) -> bool:
    models, method, settings = JOBS[job]
    Path("merge.yml").write_text(json.dumps({"models": [{"model": name} for name in models], **settings}))
    files = [Path(name, "model.safetensors") for name in models]
    results = [
        (
            copy_floor(files, files[0].stat().st_size),
            *measure([wscope, "merge", *models, "--method", method, "--out", "merged"]),
            *measure([mergekit, "merge.yml", "merged", "--no-copy-tokenizer", "--no-write-model-card"]),
        )
        for _ in range(runs)
    ]
    floor, seconds, megabytes, their_seconds, their_megabytes = map(statistics.median, zip(*results, strict=True))
    print(
        f"{job}: wscope {seconds:.2f} s {megabytes:.0f} MB | mergekit {their_seconds:.2f} s {their_megabytes:.0f} MB"
        f" | floor {floor:.2f} s | {their_seconds / seconds:.1f}x as fast, {seconds / floor:.2f}x the floor"
    )
    return bool((3 * seconds <= their_seconds or seconds <= 1.2 * floor) and megabytes < MEMORY_GOAL_MB)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wscope", type=Path)
    parser.add_argument("mergekit", type=Path, help="the program mergekit-yaml")
    parser.add_argument("dir", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--layers", type=int, default=9)
    parser.add_argument("--hidden", type=int, default=2048)
    args = parser.parse_args()
    wscope, mergekit = str(args.wscope.resolve()), str(args.mergekit.absolute())
    os.chdir(args.dir)
    os.environ["HF_HUB_OFFLINE"] = "1"
    make_inputs(args.layers, args.hidden)
    verdicts = [holds(job, wscope, mergekit, args.runs) for job in JOBS]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
