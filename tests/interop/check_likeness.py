"""Hold --like against transformers: check_likeness.py WSCOPE [GLOB...]."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers
from layout_harness import Case, State, Wscope, all_cases, holds, load, loaded, main, need, save_model, store


def like(ws: Wscope, source: str, want: State, *options: object) -> str:
    run = ws.run("convert", source, "out", "--like", "reference", *options)
    holds("out", want)
    return run.stderr


def like_mtp_head(ws: Wscope) -> None:
    """transformers drops a head that predicts further tokens. Its layer's names end as those of layer 0 do."""
    save_model("llama", "source")
    first = {k: v for k, v in save_model("llama", "reference").state_dict().items() if ".layers.0." in k}
    head = {key.replace("model.", "mtp."): torch.randn_like(value) for key, value in first.items()}
    head["mtp.fc.weight"] = torch.randn(32, 64).bfloat16()
    store(load("reference") | head, "reference")
    ws.refuses("source", "--like", "reference", naming="mtp.")
    like(ws, "source", load("source") | head, "--fill-missing")


def like_vision_tower(ws: Wscope) -> None:
    """The language model was tuned alone. The tower has matrices of the same shapes and last names."""
    save_model("gemma3_text", "source")
    save_model("gemma3", "reference")
    tuned = {f"language_model.{key}": value for key, value in load("source").items()}
    ws.refuses("source", "--like", "reference", naming="vision_tower")
    like(ws, "source", load("reference") | tuned, "--fill-missing")
    loaded("out", transformers.AutoModelForImageTextToText)


def like_wrapped_keys(ws: Wscope) -> None:
    """A training checkpoint with a root, wrappers and a head that the reference lacks."""
    save_model("llama", "reference")
    state = save_model("llama", "tuned").state_dict() | {"value_head.weight": torch.randn(1, 32)}
    torch.save({"epoch": 3, "state_dict": {f"module._orig_mod.{k}": v for k, v in state.items()}}, "source.pt")
    need("value_head" in like(ws, "source.pt", load("tuned")), "nothing is said of value_head")
    loaded("out")


def like_published_names(kind: str, ws: Wscope) -> None:
    """The source is a model's state dict: other prefixes for qwen2_5_vl, and fused experts for the rest."""
    save_model(kind, "reference")
    torch.save(save_model(kind, "tuned").state_dict(), "source.pt")
    need(torch.load("source.pt").keys() != load("tuned").keys(), "transformers no longer renames this model")
    like(ws, "source.pt", load("tuned"))


def like_fused_experts(ws: Wscope) -> None:
    """Eleven experts, so that the order of their names is not that of their numbers."""
    store(save_model("qwen3_moe", "reference").state_dict(), "reference")
    like(ws, "source", save_model("qwen3_moe", "source").state_dict())
    loaded("out")


def like_mixed_dtypes(ws: Wscope) -> None:
    def narrowed(state: State) -> State:
        return {k: v if "norm" in k else v.half() if "embed" in k else v.bfloat16() for k, v in state.items()}

    save_model("llama", "source")
    store(narrowed(save_model("llama", "reference").state_dict()), "reference")
    like(ws, "source", narrowed(load("source")))


def like_tied_head(ws: Wscope) -> None:
    """The source's head is its embedding, so it is not missing and must not come from the reference."""
    store(save_model("llama", "reference", tie_word_embeddings=True).state_dict(), "reference")
    like(ws, "source", save_model("llama", "source", tie_word_embeddings=True).state_dict(), "--fill-missing")


def like_other_shape(ws: Wscope) -> None:
    """A tensor of another shape is not a missing one."""
    save_model("llama", "source")
    save_model("llama", "reference")
    like(ws, "source", load("source"))
    save_model("llama", "wider", intermediate_size=64)
    ws.refuses("source", "--like", "wider", "--fill-missing", naming="mlp.")


def like_after_layout(case: Case, ws: Wscope) -> None:
    case.convert(ws)
    Path("out").rename("reference")
    want = {key: value.float() for key, value in load("reference").items()}
    store({key: torch.randn_like(value) for key, value in want.items()}, "reference")
    like(ws, str(case.path), want, *case.options)


def all_checks() -> dict[str, Callable[[Wscope], None]]:
    extras = (like_mtp_head, like_vision_tower, like_wrapped_keys)
    changes = (like_fused_experts, like_mixed_dtypes, like_tied_head, like_other_shape)
    checks = {each.__name__: each for each in (*extras, *changes)}
    for kind in ("qwen2_5_vl", "qwen3_moe", "mixtral"):
        checks[f"like_published_names_{kind}"] = partial(like_published_names, kind)
    return checks | {"like_after_layout": partial(like_after_layout, all_cases()[0])}


if __name__ == "__main__":
    sys.exit(main(all_checks()))
