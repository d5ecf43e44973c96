"""Write the benchmark checkpoints: make_inputs.py DIR [--layers N].

A Llama-shaped model of 45 M parameters a layer. The default of 10 layers takes about 8 GB.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch.multiprocessing as mp
from safetensors.torch import load_file, save_file
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

HIDDEN, MLP, VOCAB, RANKS = 2048, 5632, 16000, 4
LAYER = {
    "self_attn.q_proj": (HIDDEN, HIDDEN),
    "self_attn.k_proj": (HIDDEN // 8, HIDDEN),
    "self_attn.v_proj": (HIDDEN // 8, HIDDEN),
    "self_attn.o_proj": (HIDDEN, HIDDEN),
    "mlp.gate_proj": (MLP, HIDDEN),
    "mlp.up_proj": (MLP, HIDDEN),
    "mlp.down_proj": (HIDDEN, MLP),
    "input_layernorm": (HIDDEN,),
    "post_attention_layernorm": (HIDDEN,),
}


def model(layers: int) -> dict[str, torch.Tensor]:
    shapes = {"model.embed_tokens.weight": (VOCAB, HIDDEN), "lm_head.weight": (VOCAB, HIDDEN)}
    for layer in range(layers):
        shapes |= {f"model.layers.{layer}.{name}.weight": s for name, s in LAYER.items()}
    return {key: torch.empty(shape).normal_(0, 0.02) for key, shape in shapes.items()}


def save_rank(rank: int, store: str) -> None:
    """Save one rank's share, split as tensor parallelism does: by rows or by columns."""
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=RANKS)
    mesh = init_device_mesh("cpu", (RANKS,))
    state = {
        key: distribute_tensor(tensor, mesh, [Shard(int("o_proj" in key or "down_proj" in key))], src_data_rank=None)
        for key, tensor in load_file("f32.safetensors").items()
    }
    dcp.save(state, checkpoint_id="dcp")
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--layers", type=int, default=10)
    args = parser.parse_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    os.chdir(args.dir)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.manual_seed(0)

    weights = model(args.layers)
    save_file(weights, "f32.safetensors")
    torch.save(weights, "f32.pt")
    save_file({key: t.bfloat16() for key, t in weights.items()}, "bf16.safetensors")
    tuned = {key: (t + 1e-3 * torch.randn_like(t)).bfloat16() for key, t in weights.items()}
    save_file(tuned, "bf16-tuned.safetensors")
    del weights, tuned

    experts = {f"model.layers.{i // 1000}.mlp.experts.{i % 1000}.weight": torch.randn(8, 8) for i in range(100_000)}
    save_file(experts, "many.safetensors")
    torch.save(experts, "many.pt")

    with tempfile.TemporaryDirectory() as scratch:
        mp.spawn(save_rank, (f"{scratch}/store",), nprocs=RANKS)
    Path("complete").touch()


if __name__ == "__main__":
    main()
