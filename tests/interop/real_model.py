"""Take a published causal language model through sharded training state and back: real_model.py WSCOPE MODEL_FOLDER.

DeepSpeed ZeRO-3 and FSDP2 each take a step at a learning rate of zero on two ranks, and save. Both checkpoints must
become a bfloat16 folder with the original's logits. It needs deepspeed and some minutes, so CI does not run it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch.multiprocessing as mp
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.fsdp import fully_shard
from transformers import AutoModelForCausalLM, AutoTokenizer

TOKENS = torch.arange(100, 108)[None]


def load(folder, **options):
    model, info = AutoModelForCausalLM.from_pretrained(
        folder, local_files_only=True, output_loading_info=True, **options
    )
    assert not any(info.values()), info
    return model


def save_rank(rank, source, work):
    os.environ.update(DS_ACCELERATOR="cpu", RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="29500", GLOO_SOCKET_IFNAME="lo")
    import deepspeed

    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{work}/store", rank=rank, world_size=2)

    model = fully_shard(load(source, dtype=torch.float32))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0)
    model(TOKENS, labels=TOKENS).loss.backward()
    optimizer.step()
    dcp.save(dict(zip(("model", "optim"), get_state_dict(model, optimizer), strict=True)), checkpoint_id=f"{work}/dcp")

    model = load(source, dtype=torch.bfloat16)
    config = {"train_micro_batch_size_per_gpu": 1, "bf16": {"enabled": True}}
    config["zero_optimization"] = {"stage": 3, "reduce_bucket_size": 30_000_000}
    engine = deepspeed.initialize(model=model, optimizer=torch.optim.AdamW(model.parameters(), lr=0), config=config)[0]
    engine.backward(engine(TOKENS, labels=TOKENS).loss)
    engine.step()
    engine.save_checkpoint(f"{work}/zero3")


def main():
    wscope, source = sys.argv[1:]
    with tempfile.TemporaryDirectory() as work, torch.no_grad():
        mp.spawn(save_rank, (source, work), nprocs=2)
        logits = load(source, dtype=torch.bfloat16)(TOKENS).logits
        for kind in ("dcp", "zero3"):
            out = Path(work, f"from-{kind}")
            options = ["--preset", "inference", "--dtype", "bfloat16", "--config-from", source]
            subprocess.run([wscope, "convert", Path(work, kind), out, *options], check=True)
            subprocess.run([wscope, "audit", Path(work, kind)], check=True)
            assert torch.equal(load(out)(TOKENS).logits, logits), f"{kind}: other logits"
            print(f"{kind}: the logits are the original's, bit for bit")
        subprocess.run([wscope, "convert", source, f"{work}/half", "--dtype", "float16"], check=True)
        model, tokenizer = load(f"{work}/half"), AutoTokenizer.from_pretrained(f"{work}/half", local_files_only=True)
        prompt = tokenizer("The capital of France is", return_tensors="pt")
        print(model.dtype, tokenizer.decode(model.generate(**prompt, max_new_tokens=8, do_sample=False)[0]))


if __name__ == "__main__":
    main()
