"""What the checks of layouts share: small models, the framework cases, and the program under test."""

import argparse
import contextlib
import fnmatch
import hashlib
import json
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from harness import Program, need
from safetensors.torch import load_file, save_file
from torch import Tensor

CASES = Path(__file__).resolve().parent.parent / "fixtures" / "layouts"
State = dict[str, Tensor]
LAYOUT = ("--layout", "huggingface")
NO_WEIGHTS = ("*optim*", "*rope.freqs", "*.expert_bias", "*._extra_state*")
HEADS = ("*output.weight", "*output_layer.weight", "*lm_head.weight")
BLOCKS = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = BLOCKS | {"vocab_size": 60, "num_key_value_heads": 2, "bos_token_id": 1, "eos_token_id": 2}
IMAGES = BLOCKS | {"image_size": 8, "patch_size": 4}
GEMMA_TEXT = TEXT | {"head_dim": 8}
MOE = TEXT | {"num_local_experts": 11, "num_experts_per_tok": 2}
SECTIONS = {"rope_type": "default", "rope_theta": 500.0, "mrope_section": [2, 1, 1]}
QWEN_VISION = {"depth": 2, "hidden_size": 32, "intermediate_size": 48, "num_heads": 4, "out_hidden_size": 32}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": ("LlamaForCausalLM", TEXT),
    "mixtral": ("MixtralForCausalLM", MOE),
    "qwen3_moe": ("Qwen3MoeForCausalLM", MOE | {"moe_intermediate_size": 16}),
    "gemma3_text": ("Gemma3ForCausalLM", GEMMA_TEXT),
    "gemma3": (
        "Gemma3ForConditionalGeneration",
        {"text_config": GEMMA_TEXT, "vision_config": IMAGES | {"vision_use_head": False}, "mm_tokens_per_image": 4},
    ),
    "qwen2_5_vl": (
        "Qwen2_5_VLForConditionalGeneration",
        {"text_config": TEXT | {"rope_parameters": SECTIONS}, "vision_config": QWEN_VISION | {"patch_size": 2}},
    ),
    "vit": ("ViTForImageClassification", IMAGES | {"num_labels": 3}),
    "gpt_neox": ("GPTNeoXForCausalLM", BLOCKS | {"vocab_size": 60}),
}


def equal(got: object, want: object, what: str) -> None:
    need(got == want, f"{what}: {got!r:.130}, not {want!r:.130}")


def same_keys(got: Iterable[str], want: Iterable[str]) -> None:
    equal(sorted({*want} - {*got})[:2], [], "missing keys")
    equal(sorted({*got} - {*want})[:2], [], "extra keys")


def matches(key: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatch(key, glob) for glob in globs)


def outline(tensor: Tensor) -> dict[str, Any]:
    data = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1)).view(torch.uint8)
    dtype = str(tensor.dtype).removeprefix("torch.")
    return {"dtype": dtype, "shape": [*tensor.shape], "sha256": hashlib.sha256(data.numpy()).hexdigest()}


def load(folder: str) -> State:
    files = sorted(Path(folder).glob("*.safetensors"))
    return {key: value.clone() for file in files for key, value in load_file(file).items()}


def store(state: State, folder: str) -> None:
    """Replaces a folder's weights."""
    for file in Path(folder).glob("*.safetensors*"):
        file.unlink()
    save_file({key: value.contiguous().clone() for key, value in state.items()}, f"{folder}/model.safetensors")


def has_outlines(folder: str, want: dict[str, Any]) -> None:
    got = load(folder)
    same_keys(got, want)
    for key, entry in want.items():
        for field, value in outline(got[key]).items():
            equal(value, entry[field], f"{key} {field}")


def holds(folder: str, want: State) -> None:
    has_outlines(folder, {key: outline(tensor) for key, tensor in want.items()})


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text()))


def loaded(folder: str, loader: Any = transformers.AutoModelForCausalLM) -> Any:
    model, info = loader.from_pretrained(folder, dtype=torch.float32, output_loading_info=True, local_files_only=True)
    need(not any(info.values()), f"loading_info: {info}")
    return model


@contextlib.contextmanager
def context(what: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        raise AssertionError(f"{what}: {error}") from None


class Wscope(Program):
    seconds = 120

    def refuses(self, source: object, *options: object, naming: str = "") -> None:
        before = sorted(Path().iterdir())
        message = self.run("convert", source, "refused", *options, status=(2,)).stderr
        need(message.strip() and naming in message, f"the error lacks {naming!r}: {message:.250}")
        equal(sorted(Path().iterdir()), before, "after a refused convert")


@dataclass(frozen=True)
class Case:
    folder: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        return read_json(self.folder / "expected.json")

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "reference" / "config.json")

    @property
    def path(self) -> Path:
        return self.folder / str(self.facts["open"])

    @property
    def options(self) -> tuple[object, ...]:
        return (*LAYOUT, "--config-from", self.folder / "reference")

    def convert(self, ws: Wscope) -> None:
        ws.run("convert", self.path, "out", *self.options)

    def copy_without(self, name: str) -> Path:
        """Copies the checkpoint, but for the files and folders whose names start with this."""
        shutil.rmtree("checkpoint", ignore_errors=True)
        for file in (self.folder / "checkpoint").rglob("*"):
            copy = file.relative_to(self.folder)
            if file.is_file() and not any(part.startswith(name) for part in copy.parts):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        return Path(self.facts["open"])

    def gives_logits(self, folder: str) -> None:
        """Requires the framework's logits for the last token. A vocabulary that stayed padded may give more."""
        model, want = loaded(folder), torch.tensor(self.facts["logits"])
        gap = (model(torch.tensor([self.facts["tokens"]])).logits[0, -1, : len(want)] - want).abs().max()
        need(gap < 1e-3, f"the logits in transformers are off by {gap:.3g}")
        equal(model.config.rms_norm_eps, self.config["rms_norm_eps"], "rms_norm_eps")


def save_model(kind: str, folder: str, **fields: Any) -> Any:
    """Saves a model with fresh values. The file has the published names, and the model transformers' own."""
    name, usual = MODELS[kind]
    model_class = getattr(transformers, name)
    model = model_class(model_class.config_class(**json.loads(json.dumps(usual | fields))))
    for weight in model.parameters():
        weight.normal_(0, 0.2)
    model.save_pretrained(folder)
    return model


def all_cases() -> list[Case]:
    return [Case(path.parent) for path in sorted(CASES.glob("*/expected.json"))]


def main(checks: dict[str, Callable[[Wscope], None]]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("wscope", type=Path)
    parser.add_argument("globs", nargs="*", default=["*"], help="check names to run")
    parser.add_argument("--seed", type=int, default=0, help="changes the generated values")
    args = parser.parse_intermixed_args()
    checks = {name: check for name, check in checks.items() if matches(name, args.globs)}
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    ws, failed = Wscope(args.wscope.absolute()), 0
    for name, check in checks.items():
        torch.manual_seed(args.seed)
        try:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), torch.no_grad():
                check(ws)
        except Exception as error:  # A library that refuses the output is a failure too.
            failed += 1
            fault = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
            print(f"{name}: {' '.join(fault.split()):.600}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return int(failed > 0 or not checks)
