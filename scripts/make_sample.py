#!/usr/bin/env python3
"""Train the sample run that is built into the window, and write it to resources/sample-run.

A tiny Llama learns to add, with FSDP2 and AdamW on two CPU ranks. It is saved as DCP at four steps. Five faults
are planted in the last one, so that there is something to find. Needs torch and transformers.
"""

import os
import random
import shutil
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import LlamaConfig, LlamaForCausalLM

OUTPUT = Path(__file__).resolve().parent.parent / "resources" / "sample-run"
RANKS = 2
SAVED_STEPS = (100, 200, 300, 400)
TRANSPOSED = "model.layers.1.mlp.gate_proj.weight"
FIRST_CHARACTER = ord(" ")
CONFIG = LlamaConfig(
    architectures=["LlamaForCausalLM"],
    vocab_size=32,  # from the space to "?", which covers the digits, "+", "=" and ";"
    hidden_size=32,
    intermediate_size=56,
    num_hidden_layers=4,
    num_attention_heads=4,
    num_key_value_heads=2,
    max_position_embeddings=64,
    tie_word_embeddings=False,
    dtype="float32",
)


def batch_of_sums(generator: random.Random) -> torch.Tensor:
    def row() -> list[int]:
        pairs = [(generator.randrange(20), generator.randrange(20)) for _ in range(8)]
        text = "".join(f"{a}+{b}={a + b};" for a, b in pairs)
        return [ord(character) - FIRST_CHARACTER for character in text[:48]]

    return torch.tensor([row() for _ in range(16)])


def plant_faults(model: torch.nn.Module, optimizer: torch.optim.Optimizer, rank: int) -> None:
    """Each rank holds half of every matrix's rows, so the indices are local."""
    layers = model.model.layers
    layers[1].self_attn.o_proj.weight.to_local().zero_()
    if rank == 0:
        layers[3].mlp.up_proj.weight.to_local()[21, 9] = 4096.0
    else:
        layers[2].mlp.down_proj.weight.to_local()[3, 41] = float("nan")
        optimizer.state[layers[0].self_attn.q_proj.weight]["exp_avg_sq"].to_local()[7, 12] = -1e-6


def save(model: torch.nn.Module, optimizer: torch.optim.Optimizer, step: int, loss: float) -> None:
    folder = f"step-{step}"  # Relative, because DCP records the path that it is given.
    weights, moments = get_state_dict(model, optimizer)
    if step == SAVED_STEPS[-1]:
        weights[TRANSPOSED] = weights[TRANSPOSED].full_tensor().T.contiguous()
    dcp.save({"model": weights, "optimizer": moments, "trainer": {"step": step, "loss": loss}}, checkpoint_id=folder)
    if dist.get_rank() == 0:
        CONFIG.save_pretrained(folder)
        print(f"step {step}: loss {loss:.3f}")


def train(rank: int, rendezvous: str) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    os.chdir(OUTPUT)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    dist.init_process_group("gloo", init_method=f"file://{rendezvous}", rank=rank, world_size=RANKS)
    model = fully_shard(LlamaForCausalLM(CONFIG), mesh=init_device_mesh("cpu", (RANKS,)))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, betas=(0.9, 0.95), weight_decay=0.1)
    generator = random.Random(rank)
    for step in range(1, SAVED_STEPS[-1] + 1):
        tokens = batch_of_sums(generator)
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step == SAVED_STEPS[-1]:
            with torch.no_grad():
                plant_faults(model, optimizer, rank)
        if step in SAVED_STEPS:
            save(model, optimizer, step, loss.item())
    dist.destroy_process_group()


def main() -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.spawn(train, args=(f"{scratch}/rendezvous",), nprocs=RANKS)


if __name__ == "__main__":
    main()
