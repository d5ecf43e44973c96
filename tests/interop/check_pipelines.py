"""Hold pipeline folders against Diffusers: check_pipelines.py WSCOPE [GLOB...]."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import diffusers
from layout_harness import (
    Wscope,
    equal,
    holds,
    main,
    need,
)

BLOCKS = {"block_out_channels": (8,), "norm_num_groups": 4, "layers_per_block": 1}


diffusers.logging.disable_progress_bar()


def save_pipeline(folder: str) -> Any:
    plain = {"down_block_types": ("DownBlock2D",), "up_block_types": ("UpBlock2D",)}
    unet = diffusers.UNet2DModel(sample_size=8, **BLOCKS, **plain)
    pipeline = diffusers.LDMPipeline(diffusers.VQModel(**BLOCKS), unet, diffusers.DDIMScheduler(beta_end=0.015))
    pipeline.save_pretrained(folder)
    return pipeline


def exports_whole(ws: Wscope) -> None:
    source = save_pipeline("pipeline")
    ws.run("convert", "pipeline", "out", "--dtype", "float16", "--max-shard-size", "10KB")
    got = diffusers.DiffusionPipeline.from_pretrained("out", local_files_only=True, low_cpu_mem_usage=False)
    equal(got.scheduler.config.beta_end, 0.015, "beta_end")
    for name in ("unet", "vqvae"):
        state = getattr(got, name).state_dict()
        for key, value in getattr(source, name).state_dict().items():
            need(state[key].equal(value.half().to(state[key].dtype)), f"{name}.{key} differs")


def exports_one_component(ws: Wscope) -> None:
    source = save_pipeline("pipeline")
    ws.run("convert", "pipeline", "out", "--root", "unet")
    equal(
        sorted(file.name for file in Path("out").iterdir()),
        ["config.json", "diffusion_pytorch_model.safetensors"],
        "files",
    )
    holds("out", source.unet.state_dict())


def compares(ws: Wscope) -> None:
    pipeline = save_pipeline("pipeline")
    pipeline.unet.conv_in.weight += 1
    pipeline.save_pretrained("tuned")
    rows = json.loads(ws.run("diff", "pipeline", "tuned", "--json", status=(1,)).stdout)["tensors"]
    equal([row["left"] for row in rows if row["status"] != "identical"], ["unet.conv_in.weight"], "changes")


def names_a_missing_component(ws: Wscope) -> None:
    save_pipeline("pipeline")
    shutil.rmtree("pipeline/vqvae")
    ws.refuses("pipeline", naming="vqvae")


def leaves_no_stale_shard(ws: Wscope) -> None:
    save_pipeline("pipeline")
    ws.run("convert", "pipeline", "out")
    refusal = ws.run("convert", "pipeline", "out", "--overwrite", "--max-shard-size", "10KB", status=(2,))
    need("would stay" in refusal.stderr, refusal.stderr)


def all_checks() -> dict[str, Callable[[Wscope], None]]:
    checks = (exports_whole, exports_one_component, compares, names_a_missing_component, leaves_no_stale_shard)
    return {check.__name__: check for check in checks}


if __name__ == "__main__":
    sys.exit(main(all_checks()))
