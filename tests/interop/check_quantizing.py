#!/usr/bin/env python3
"""Hold --quantize against compressed-tensors and transformers: check_quantizing.py WSCOPE [GLOB...] [--seed N]."""

import contextlib
import os
import random
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from quantized_harness import (
    State,
    Wscope,
    equal,
    load,
    main,
    matches,
    near,
    need,
    read_json,
    same,
    same_keys,
)
from safetensors.torch import save_file

PRESETS = {
    "fp8": ["FP8_DYNAMIC"],
    "fp8-block": ["FP8_BLOCK"],
    "int8": ["W8A8", "W8A16"],
    "int4": ["W4A16"],
    "nvfp4": ["NVFP4A16"],
    "mxfp4": ["MXFP4A16"],
}
FUSED = [("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"), ("w1", "w3")]
LINEAR = ["*_proj.weight", "*.w[123].weight"]
MOE = {"num_experts": 3, "moe_intermediate_size": 128, "shared_expert_intermediate_size": 128, "num_experts_per_tok": 2}


def save_model(kind: str, dtype: torch.dtype = torch.bfloat16, **sizes: Any) -> State:
    """Saves a model in several shards. Its matrices differ in size, and have outliers and a row of zeros."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32, "tie_word_embeddings": False}
    usual = {"vocab_size": 50, "hidden_size": 256, "intermediate_size": 384, "num_hidden_layers": 2}
    config = transformers.AutoConfig.for_model(kind, **usual | heads | sizes)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for key, weight in model.requires_grad_(False).named_parameters():
        weight.normal_(1 if "norm" in key else 0, random.uniform(0.01, 0.04))
        if weight.ndim > 1 and "proj" in key:
            weight *= (0.4 * torch.randn(*weight.shape[:-1], 1)).exp() * (1 + 7 * (torch.rand(weight.shape) < 0.001))
            weight[..., 3, :] = 0
    model.to(dtype).save_pretrained("model", max_shard_size="100KB")
    return load("model")


def fused_with(module: str) -> list[str]:
    """The modules that vLLM joins into one matrix with this one, itself included."""
    parent, _, leaf = module.rpartition(".")
    return [f"{parent}.{name}" for name in next((group for group in FUSED if leaf in group), (leaf,))]


def round_to_nearest(source: State, module: str, scheme: Any) -> State:
    """What llm-compressor's model_free_ptq hands to the compressor: scales from each group's extremes."""
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    weight, args = source[f"{module}.weight"], scheme.weights
    height, width = args.block_structure or (1, args.group_size or weight.shape[1])
    padded = torch.nn.functional.pad(weight, (0, -weight.shape[1] % width, 0, -len(weight) % height))
    groups = padded.unflatten(1, (-1, width)).unflatten(0, (-1, height))
    state = {"weight": weight}
    if args.strategy == "tensor_group":
        peak = torch.stack([source[f"{name}.weight"].abs().max() for name in fused_with(module)]).max()
        state["weight_global_scale"] = generate_gparam(-peak, peak)
    scale, _ = calculate_qparams(groups.amin((1, 3)), groups.amax((1, 3)), args, state.get("weight_global_scale"))
    return state | {"weight_scale": scale.to(weight.dtype)}


def declared_scheme(name: str) -> tuple[Any, Any]:
    """Requires the output's config to be that of one of the presets. Returns the preset and its compressor."""
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.compressors.format import infer_module_format
    from compressed_tensors.quantization import QuantizationConfig, preset_name_to_scheme

    def essence(scheme: Any) -> list[Any]:
        fields = ("num_bits", "type", "strategy", "group_size", "block_structure", "symmetric", "dynamic")
        return [args and [getattr(args, f) for f in fields] for args in (scheme.weights, scheme.input_activations)]

    declared = read_json(Path("out/config.json")).get("quantization_config", {})
    equal(declared.get("quant_method"), "compressed-tensors", "quant_method")
    equal(declared.get("quantization_status"), "compressed", "quantization_status")
    groups = QuantizationConfig.model_validate(declared).config_groups.values()
    for preset in (preset_name_to_scheme(preset, ["Linear"]) for preset in PRESETS[name]):
        if groups and all(essence(group) == essence(preset) for group in groups):
            layout = infer_module_format(torch.nn.Linear, preset).value
            equal(declared.get("format"), layout, "format")
            return preset, BaseCompressor.get_value_from_registry(layout)
    raise AssertionError(f"the config is not {' or '.join(PRESETS[name])}: {[essence(group) for group in groups]}")


def held_to_library(name: str, source: State, modules: list[str]) -> State:
    """Requires the library's keys, dtypes and shapes, and an error as small. Returns all the real values."""
    from compressed_tensors.utils import match_name

    (scheme, compressor), got = declared_scheme(name), load("out")
    real = {key: tensor for key, tensor in source.items() if key.removesuffix(".weight") not in modules}
    same(got, real)
    theirs = {module: compressor.compress(round_to_nearest(source, module, scheme), scheme) for module in modules}
    same_keys(got, [*real, *(f"{module}.{part}" for module, parts in theirs.items() for part in parts)])
    for module, parts in theirs.items():
        ours = {part: got[f"{module}.{part}"] for part in parts}
        for part, tensor in parts.items():
            equal((ours[part].dtype, ours[part].shape), (tensor.dtype, tensor.shape), f"{module}.{part}")
        values = [compressor.decompress(state, scheme)["weight"] for state in (ours, parts)]
        error, bar = ((value.double() - source[f"{module}.weight"].double()).norm() for value in values)
        margin = 1.02 if name == "nvfp4" else 1.01  # How its fp8 scales happen to round moves the error by up to 1%.
        need(error <= margin * bar, f"{module}: the error is {error / bar:.3f} times the library's")
        if "weight_global_scale" in parts:
            shared = {float(got[f"{other}.weight_global_scale"]) for other in fused_with(module)}
            need(len(shared) == 1, f"{module} does not share its global scale with the rest of {fused_with(module)}")
        real[f"{module}.weight"] = values[0]
    config = read_json(Path("out/config.json"))["quantization_config"]
    targets = [target for group in config["config_groups"].values() for target in group["targets"]]
    matrices = {key.removesuffix(".weight") for key in source if source[key].ndim == 2 and "embed" not in key}
    for module in sorted({*matrices, "lm_head"}):
        targeted = any(target == "Linear" or match_name(module, target) for target in targets)
        ignored = any(match_name(module, pattern) for pattern in config.get("ignore") or [])
        equal(targeted and not ignored, module in modules, f"whether the config quantizes {module}")
    return real


def loads_in_transformers(real: State, dtype: torch.dtype) -> None:
    """Requires the logits of a plain model that holds the real values, but for the rounding of activations."""
    import transformers

    Path("real").mkdir()
    shutil.copyfile("model/config.json", "real/config.json")
    save_file({key: tensor.to(dtype).contiguous() for key, tensor in real.items()}, "real/model.safetensors")
    loader = partial(transformers.AutoModelForCausalLM.from_pretrained, local_files_only=True)
    with open(os.devnull, "w") as quiet, contextlib.redirect_stderr(quiet), torch.no_grad():
        model, info = loader("out", output_loading_info=True)
        need(not any(info.values()), f"loading_info: {info}")
        got, want = (m(torch.arange(24)[None]).logits.double() for m in (model, loader("real")))
    error = ((got - want).norm(dim=-1) / want.norm(dim=-1)).median()
    need(error < 0.15, f"the logits in transformers are off by {error:.3f}")


def quantizes(ws: Wscope, name: str, source: State, *keep: str, spared: Iterable[str] = (), loads: bool = True) -> None:
    """Quantizes the folder `model`, whose tensors are `source`."""
    options = [word for glob in keep for word in ("--cast", f"{glob}=keep")]
    if not Path("out").exists():
        ws.run("convert", "model", "out", "--quantize", name, *options)
    chosen = [key for key in source if matches(key, LINEAR) and not matches(key, (*keep, *spared))]
    real = held_to_library(name, source, [key.removesuffix(".weight") for key in chosen])
    if loads:
        loads_in_transformers(real, source["model.norm.weight"].dtype)
    ws.clean("out")
    ws.run("convert", "out", "back", "--dtype", "float32")
    back = load("back")
    same_keys(back, real)
    for key, want in real.items():
        need(torch.allclose(back[key], want.float(), rtol=2**-7, atol=1e-7), f"{key} does not convert back")


def quantize_llama(name: str, ws: Wscope) -> None:
    quantizes(ws, name, save_model("llama", attention_bias=True))


def quantize_moe(name: str, ws: Wscope) -> None:
    """The routers are `mlp.gate` and `mlp.shared_expert_gate`. transformers loads experts of three schemes only."""
    quantizes(ws, name, save_model("qwen2_moe", num_hidden_layers=1, **MOE), loads=name in ("fp8", "int4", "mxfp4"))


def quantize_mixtral_names(ws: Wscope) -> None:
    source = save_model("mixtral", num_hidden_layers=1, num_local_experts=2, intermediate_size=128)
    quantizes(ws, "nvfp4", source, loads=False)


def quantize_keep(ws: Wscope) -> None:
    quantizes(ws, "int4", save_model("llama", torch.float16), "*.down_proj.weight", "model.layers.0.self_attn.*")


def quantize_tied_head(ws: Wscope) -> None:
    """The config must spare lm_head, though no file holds it."""
    quantizes(ws, "fp8", save_model("llama", torch.float32, tie_word_embeddings=True))


def quantize_ragged_blocks(ws: Wscope) -> None:
    """compressed-tensors cannot round activations of such a width, so the model is not run."""
    quantizes(ws, "fp8-block", save_model("llama", intermediate_size=200), loads=False)


def quantize_ragged_groups(ws: Wscope) -> None:
    """Rows that hold no whole number of groups are either refused by name, or spared and said to be."""
    source = save_model("llama", intermediate_size=192)
    run = ws.run("convert", "model", "out", "--quantize", "int4", status=(0, 2))
    need("down_proj" in run.stderr + run.stdout, "nothing is said of down_proj")
    if run.returncode == 0:
        quantizes(ws, "int4", source, spared=("*.down_proj.weight",))
    else:
        equal([path.name for path in Path().iterdir()], ["model"], "after a refused convert")


def quantize_again(ws: Wscope) -> None:
    """A quantized model is decoded first, and its old declaration goes."""
    save_model("llama")
    ws.run("convert", "model", "fp8", "--quantize", "fp8")
    ws.run("convert", "fp8", "wide", "--dtype", "bfloat16")
    ws.run("convert", "fp8", "out", "--quantize", "int4")
    quantizes(ws, "int4", load("wide"))


def quantize_in_parts(ws: Wscope) -> None:
    """Each part finds the shared global scales for itself."""
    save_model("llama")
    ws.run("convert", "model", "whole", "--quantize", "nvfp4")
    for part in ("2/3", "1/3", "3/3"):
        ws.run("convert", "model", "out", "--quantize", "nvfp4", "--part", part)
    ws.run("convert", "model", "out", "--quantize", "nvfp4", "--finish", "--verify")
    same(load("out"), load("whole"))


def quantize_dry_run(ws: Wscope) -> None:
    """It gives the size and the errors that the export then has, the worst first."""
    source = save_model("llama")
    plan = ws.json("convert", "model", "out", "--quantize", "int4", "--dry-run")
    ws.run("convert", "model", "out", "--quantize", "int4")
    ws.run("convert", "out", "back", "--dtype", "float32")
    equal(plan["total"]["bytes"], sum(file.stat().st_size for file in Path("out").iterdir()), "bytes")
    errors, back = [row["rel_l2"] for row in plan["tensors"]], load("back")
    equal(errors, sorted(errors, reverse=True), "order")
    for row in plan["tensors"][:14]:
        want = source[row["source_key"]].double()
        near(row["rel_l2"], (back[row["source_key"]] - want).norm() / want.norm(), torch.tensor(1e-6), row["key"])


def quantize_multimodal(ws: Wscope) -> None:
    """transformers renames the modules as it loads them, and the config must spare them under those names."""
    import transformers

    sizes = {"hidden_size": 128, "num_hidden_layers": 1, "num_attention_heads": 4}
    text = transformers.LlamaConfig(vocab_size=50, intermediate_size=128, **sizes)
    vision = transformers.CLIPVisionConfig(intermediate_size=72, image_size=8, patch_size=4, **sizes)
    config = transformers.LlavaConfig(vision_config=vision, text_config=text, image_token_index=3)
    transformers.LlavaForConditionalGeneration(config).save_pretrained("model")
    ws.run("convert", "model", "out", "--quantize", "int4")
    with open(os.devnull, "w") as quiet, contextlib.redirect_stderr(quiet):
        _, info = transformers.LlavaForConditionalGeneration.from_pretrained(
            "out", local_files_only=True, output_loading_info=True
        )
    need(not any(info.values()), f"loading_info: {info}")


def all_checks() -> dict[str, Callable[[Wscope], None]]:
    checks: dict[str, Callable[[Wscope], None]] = {}
    for each in (quantize_llama, quantize_moe):
        checks |= {f"{each.__name__}_{name}": partial(each, name) for name in PRESETS}
    rest = (quantize_mixtral_names, quantize_keep, quantize_tied_head, quantize_ragged_blocks, quantize_ragged_groups)
    more = (quantize_again, quantize_in_parts, quantize_dry_run, quantize_multimodal)
    return checks | {check.__name__: check for check in (*rest, *more)}


if __name__ == "__main__":
    sys.exit(main(all_checks()))
