"""Write the benchmark checkpoints: make_inputs.py DIR [--layers N].

A Llama-shaped model of 45 M parameters a layer. The default of 10 layers takes about 15 GB.
The ZeRO checkpoint needs deepspeed. Inputs that are there already are kept.
"""

import argparse
import os
import tempfile
from pathlib import Path

import gguf
import numpy as np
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


def save_zero_rank(rank: int, store: str, layers: int) -> None:
    """Take one real optimizer step under ZeRO-3, and save."""
    os.environ.update(
        DS_ACCELERATOR="cpu",
        RANK=str(rank),
        LOCAL_RANK=str(rank),
        WORLD_SIZE="2",
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT="29500",
    )
    import deepspeed

    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)

    class Weights(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            for key, tensor in model(layers).items():
                self.register_parameter(key.replace(".", "_"), torch.nn.Parameter(tensor))

        def forward(self) -> torch.Tensor:
            return sum(parameter.sum() for parameter in self.parameters())

    module = Weights()
    config = {"train_micro_batch_size_per_gpu": 1, "bf16": {"enabled": True}}
    config["zero_optimization"] = {"stage": 3, "reduce_bucket_size": 50_000_000}
    engine = deepspeed.initialize(
        model=module, optimizer=torch.optim.AdamW(module.parameters(), fused=True), config=config
    )[0]
    engine.backward(engine())
    engine.step()
    engine.save_checkpoint("zero3")


def save_q4k(layers: int) -> None:
    """The gguf package cannot quantize to Q4_K, so these are random blocks with sensible scales."""
    writer, rng = gguf.GGUFWriter("q4k.gguf", "llama"), np.random.default_rng(0)
    for layer in range(layers):
        for name, shape in LAYER.items():
            if len(shape) == 2:
                blocks = rng.integers(0, 256, (shape[0], shape[1] // 256, 144), np.uint8)
                blocks[..., :4] = rng.uniform(5e-5, 2e-4, (*blocks.shape[:2], 2)).astype(np.float16).view(np.uint8)
                writer.add_tensor(
                    f"blk.{layer}.{name}", blocks.reshape(shape[0], -1), raw_dtype=gguf.GGMLQuantizationType.Q4_K
                )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()


def save_models(layers: int) -> None:
    weights = model(layers)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--layers", type=int, default=10)
    args = parser.parse_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    os.chdir(args.dir)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.manual_seed(0)

    if not Path("dcp").exists():
        save_models(args.layers)
    if not Path("transposed.pt").exists():
        torch.save({key: t.t() for key, t in load_file("f32.safetensors").items()}, "transposed.pt")
    if not Path("q4k.gguf").exists():
        save_q4k(args.layers)
    if not Path("zero3").exists():
        with tempfile.TemporaryDirectory() as scratch:
            mp.spawn(save_zero_rank, (f"{scratch}/store", args.layers // 2), nprocs=2)


if __name__ == "__main__":
    main()
