"""Hold the inference preset, dequantizing and the dry run against the real libraries."""

import json
import sys
from pathlib import Path

import gguf
import torch
import torch.distributed.checkpoint as dcp
import transformers
from harness import (
    CORPUS,
    UP,
    altered,
    edit_json,
    equal,
    llama,
    load,
    main,
    near,
    need,
    outline,
    same,
    same_model,
    save,
)
from torch import randn, tensor


def convert_preset_from_training_files(ws):
    """Plain, compiled, Lightning and DCP training checkpoints each become the model that from_pretrained loads."""
    model = transformers.LlamaForCausalLM.from_pretrained(llama(), local_files_only=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0)
    model(torch.arange(9)[None]).logits.sum().backward()
    optimizer.step()
    state, moments = model.state_dict(), optimizer.state_dict()
    average = {key: value + 1 for key, value in state.items()}

    def under(prefix):
        return {prefix + key: value for key, value in state.items()}

    save({"ema": average, "model": under("module._orig_mod."), "optimizer": moments, "step": 3}, "plain.pt")
    save({"state_dict": under("lm."), "optimizer_states": [moments], "pytorch-lightning_version": "2"}, "pl.ckpt")
    dcp.save({"app": {"model": state, "optim": moments}}, checkpoint_id="dcp", no_dist=True)
    for source in ("plain.pt", "pl.ckpt", "dcp"):
        out = f"from-{source}-model"
        ws.run("convert", source, out, "--preset", "inference", "--config-from", "model", "--dtype", "bf16")
        same_model(out, "model", torch.bfloat16)


def convert_preset_from_trainer_and_zero(ws):
    """A Trainer folder loses its training state; ZeRO gives master weights with buffers and frozen parameters."""
    source = CORPUS / "hf-trainer-checkpoint" / "checkpoint-3"
    ws.run("convert", source, "out", "--preset", "inference")
    same_model("out", source, torch.float32)
    for case in (CORPUS / "zero-stage2-bf16", CORPUS / "zero-stage3-bf16"):
        listed = json.loads((case / "expected.json").read_text())["tensors"]
        roots = ("model.", "master.")
        want = {key.removeprefix(r): row for r in roots for key, row in listed.items() if key.startswith(r)}
        same(outline(ws.convert(case / "checkpoint", "--preset", "inference")), want)


def convert_dequantizes(ws):
    """Widening fp8 applies block scales and drops them with the quantization_config; GGUF blocks decode."""
    weight, scales = (100 * randn(256, 384)).clamp(-448, 448).to(torch.float8_e4m3fn), torch.rand(2, 3)
    llama(**{UP: weight, UP + "_scale_inv": scales})
    edit_json("model/config.json", quantization_config={"quant_method": "fp8", "weight_block_size": [128, 128]})
    ws.run("convert", "model", "out", "--dtype", "bfloat16")
    got = load("out")
    same({UP: got[UP]}, {UP: (weight.float() * torch.kron(scales, torch.ones(128, 128))).bfloat16()})
    need(UP + "_scale_inv" not in got, "the scales were kept")
    need("quantization_config" not in Path("out/config.json").read_text(), "the config still says fp8")
    spared = ws.convert("model", "--dtype", "bfloat16", "--cast", f"{UP}=keep")
    same({k: spared[k] for k in (UP, UP + "_scale_inv")}, {UP: weight, UP + "_scale_inv": scales})
    source = CORPUS / "gguf-blocks-k" / "model.gguf"
    want = {t.name: tensor(gguf.dequantize(t.data, t.tensor_type)) for t in gguf.GGUFReader(source).tensors}
    same(ws.convert(source, "--dtype", "float32"), want)


def convert_dry_run_measures_the_loss(ws):
    """Overflows, values flushed to zero, and the largest and relative error match PyTorch's cast."""
    w = altered(randn(200_003) * torch.logspace(-12, 2, 200_003), 150_000, 1e6)
    plan = ws.json("convert", save({"w": w, "ids": tensor([1])}), "out", "--dtype", "float16", "--dry-run")
    fits = w.half().isfinite()
    error = (w.half().double() - w.double())[fits]
    for row in (plan["total"], *(row for row in plan["tensors"] if row["key"] == "w")):
        equal((row["overflows"], row["flushed_to_zero"]), (1, int(((w.half() == 0) & (w != 0)).sum())), "counts")
        near(row["max_abs"], error.abs().max().item(), "largest error")
        near(row["rel_l2"], (error.norm() / w.double()[fits].norm()).item(), "relative error")


def convert_gives_one_result(ws):
    """A tensor's bytes do not depend on the source format, the splitting or the thread count."""
    state = {"big": randn(2100, 2100), "turned": randn(900, 700).T.contiguous(), "step": tensor(1234.0)}
    want = {key: value if key == "step" else value.bfloat16() for key, value in state.items()}
    dcp.save(state, checkpoint_id="dcp", no_dist=True)
    for source in (save(state), save(state | {"turned": state["turned"].T.contiguous().T}, "in.pt"), "dcp"):
        for options in (["--threads", 1], ["--threads", 5, "--max-shard-size", "1MB"], ["--memory", "1MB"]):
            same(ws.convert(source, "--dtype", "bf16", "--verify", *options, out="out"), want)


if __name__ == "__main__":
    sys.exit(main(globals()))
