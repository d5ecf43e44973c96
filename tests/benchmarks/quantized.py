"""Time widening and quantizing beside each library: quantized.py WSCOPE DIR [JOB...] [--runs N].

DIR comes from make_inputs.py, and gains a model folder and its quantizations. The peers need llmcompressor,
gptqmodel and bitsandbytes. Each is timed without its imports, from reading the input to flushing the output.
A job holds if it is five times as fast as its peer or within a fifth of the floor, in under 200 MB.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from compare import MEMORY_GOAL_MB, run
from copying import copy_floor
from safetensors.torch import load_file, save_file

State = dict[str, torch.Tensor]
OUT = Path("out")
CONFIG = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "dtype": "bfloat16"}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False, "sym": True}
NF4 = {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}


def save_folder(folder: Path, state: State, **config: object) -> None:
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    save_file(state, folder / "model.safetensors", {"format": "pt"})


def as_gptq(module: str, weight: torch.Tensor) -> State:
    """Random codes, which take as long to decode as any."""
    rows, columns = weight.shape
    return {
        f"{module}.qweight": torch.randint(-(2**31), 2**31, (columns // 8, rows), dtype=torch.int32),
        f"{module}.qzeros": torch.full((columns // 128, rows // 8), 0x77777777, dtype=torch.int32),
        f"{module}.scales": (0.005 + torch.rand(columns // 128, rows) / 200).half(),
        f"{module}.g_idx": torch.arange(columns, dtype=torch.int32) // 128,
    }


def as_nf4(module: str, weight: torch.Tensor) -> State:
    from bitsandbytes.functional import quantize_4bit

    codes, state = quantize_4bit(weight, quant_type="nf4")
    return {f"{module}.weight": codes} | {f"{module}.weight.{k}": v for k, v in state.as_dict(packed=True).items()}


def make_inputs(wscope: str) -> None:
    source = load_file("bf16.safetensors")
    if not Path("model").exists():
        save_folder(Path("model"), source)
    for name, pack, settings in (("gptq", as_gptq, GPTQ), ("nf4", as_nf4, NF4)):
        if not Path(name).exists():
            state = {key: value for key, value in source.items() if "_proj" not in key}
            for key in source.keys() - state.keys():
                state |= pack(key.removesuffix(".weight"), source[key])
            save_folder(Path(name), state, quantization_config=settings)
    if not Path("nvfp4").exists():
        run([wscope, "convert", "model", "nvfp4", "--quantize", "nvfp4"])


def gptq_decoder() -> Callable[[State], torch.Tensor]:
    from gptqmodel.nn_modules.qlinear.torch import TorchLinear

    def decode(parts: State) -> torch.Tensor:
        sizes = {"in_features": len(parts["g_idx"]), "out_features": parts["scales"].shape[1]}
        layer = TorchLinear(bits=4, group_size=128, sym=True, desc_act=False, bias=False, **sizes)
        layer.load_state_dict(parts, assign=True)
        layer.optimize = lambda *_, **__: None  # Compiling takes longer than the whole job.
        layer.post_init()
        return layer.dequantize_weight().T

    return decode


def nf4_decoder() -> Callable[[State], torch.Tensor]:
    from bitsandbytes.functional import QuantState, dequantize_4bit

    def decode(parts: State) -> torch.Tensor:
        codes = parts.pop("weight")
        return dequantize_4bit(codes, QuantState.from_dict(parts, torch.device("cpu")))

    return decode


def nvfp4_decoder() -> Callable[[State], torch.Tensor]:
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import preset_name_to_scheme

    compressor = BaseCompressor.get_value_from_registry("nvfp4-pack-quantized")
    scheme = preset_name_to_scheme("NVFP4A16", ["Linear"])
    return lambda parts: compressor.decompress(parts, scheme)["weight"]


def widen(folder: str, decode: Callable[[State], torch.Tensor]) -> None:
    state: State = {}
    modules: dict[str, State] = {}
    for key, value in load_file(f"{folder}/model.safetensors").items():
        module, found, part = key.partition("_proj.")
        (modules.setdefault(f"{module}_proj", {}) if found else state)[part or key] = value
    for module, parts in modules.items():
        state[f"{module}.weight"] = decode(parts).to(torch.bfloat16, memory_format=torch.contiguous_format)
    save_folder(OUT, {key: value.contiguous() for key, value in state.items()})


def peer_of(job: str) -> Callable[[], None]:
    """Imports the library, and returns its way to do the job."""
    if job.startswith("widen"):
        decode = {"gptq": gptq_decoder, "nf4": nf4_decoder, "nvfp4": nvfp4_decoder}[JOBS[job][0]]()
        return lambda: widen(JOBS[job][0], decode)
    from llmcompressor import model_free_ptq

    scheme = {"fp8": "FP8_DYNAMIC", "int4": "W4A16"}[JOBS[job][-1]]
    return lambda: model_free_ptq("model", OUT, scheme=scheme, ignore=["lm_head", "re:.*embed.*"], device="cpu")


def run_peer(job: str) -> None:
    work = peer_of(job)
    start = time.perf_counter()
    work()
    for path in OUT.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    print(time.perf_counter() - start)


JOBS = {
    "widen-gptq": ("gptq", "--dtype", "bfloat16"),
    "widen-nf4": ("nf4", "--dtype", "bfloat16"),
    "widen-nvfp4": ("nvfp4", "--dtype", "bfloat16"),
    "quantize-fp8": ("model", "--quantize", "fp8"),
    "quantize-int4": ("model", "--quantize", "int4"),
}


def measure(wscope: str, job: str) -> tuple[float, ...]:
    source, *options = JOBS[job]
    shutil.rmtree(OUT, ignore_errors=True)
    _, peer_mb, printed = run([sys.executable, __file__, "--peer", job])
    shutil.rmtree(OUT)
    ours, our_mb, _ = run([wscope, "convert", source, str(OUT), *options])
    written = (OUT / "model.safetensors").stat().st_size
    shutil.rmtree(OUT)
    return ours, our_mb, float(printed.split()[-1]), peer_mb, copy_floor([Path(source, "model.safetensors")], written)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wscope", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    wscope = str(args.wscope.resolve())
    os.chdir(args.dir)
    make_inputs(wscope)
    short = False
    for job in args.jobs:
        runs = [measure(wscope, job) for _ in range(args.runs)]
        ours, our_mb, peer, peer_mb, floor = map(statistics.median, zip(*runs, strict=True))
        short |= (peer < 5 * ours and ours > 1.2 * floor) or our_mb > MEMORY_GOAL_MB
        print(
            f"{job:14} wscope {ours:.2f} s {our_mb:.0f} MB | peer {peer:.2f} s {peer_mb:.0f} MB"
            f" | floor {floor:.2f} s | {peer / ours:.1f}x the peer",
            flush=True,
        )
    return int(short)


if __name__ == "__main__":
    sys.exit(run_peer(sys.argv[2]) if sys.argv[1:2] == ["--peer"] else main())
