"""Hold `wscope convert` against the real libraries."""

import contextlib
import json
import sys
from pathlib import Path

import torch
import torch.distributed.checkpoint as dcp
from accelerate.utils import OffloadedWeightsLoader
from harness import (
    CORPUS,
    INDEX,
    NARROW,
    Wscope,
    altered,
    edit_json,
    equal,
    files,
    gguf_contents,
    llama,
    load,
    main,
    name,
    need,
    outline,
    patterns,
    same,
    same_model,
    save,
    save_gguf,
    save_shards,
    training_run,
)
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import inf, randn, tensor


def convert_keeps_bits(ws: Wscope) -> None:
    """By default every dtype and bit is kept, NaN payloads and subnormals included, in both formats."""
    state = {name(dtype): patterns(dtype) for dtype in NARROW} | {"f64": randn(3).double(), "bool": randn(7) > 0}
    state |= {"f32": torch.randint(2**32, (9999,)).int().view(torch.float32), "empty": randn(0, 2), "step": tensor(7)}
    for out in ("out.safetensors", "out.pt"):
        same(ws.convert(state, out=out), state)


def convert_casts_match_torch(ws: Wscope) -> None:
    """Casts among float32, float16, bfloat16 and both fp8 types give torch's bits in range, ties included."""
    ties = (torch.arange(2**20)[:, None] * 2**12 + tensor([-1, 0, 1])).int().view(torch.float32).flatten()
    for target in [torch.float32, *NARROW]:
        limit = torch.finfo(target).max
        state = {name(v.dtype): v[~(v.float().abs() > limit)] for v in [ties, *map(patterns, NARROW)]}
        got = ws.convert(state, "--dtype", name(target))
        for key, want in ((key, values.to(target)) for key, values in state.items()):
            is_nan = want.float().isnan()
            need(torch.equal(got[key].float().isnan(), is_nan), f"{key} to {name(target)}: NaN in other places")
            equal(outline(got[key][~is_nan]), outline(want[~is_nan]), f"{key} to {name(target)}")


def convert_leaves_integers(ws: Wscope) -> None:
    """--dtype, however it is spelled, casts floats and never integers or bools."""
    state = {"ids": tensor([257, 1001]), "packed": patterns(torch.uint8), "mask": randn(9) > 0, "w": randn(9)}
    for spelling, dtype in [("BF16", torch.bfloat16), ("half", torch.float16), ("torch.float64", torch.float64)]:
        same(ws.convert(state, "--dtype", spelling), state | {"w": state["w"].to(dtype)})


def convert_overflow_is_refused(ws: Wscope) -> None:
    """A finite value that does not fit gives status 2, names the key and leaves nothing; Inf is no overflow."""
    state = {"a": tensor([-inf, inf, 65504]), "spiky": altered(randn(2**21), -1, -70_000)}
    for out in ("out.safetensors", "out"):
        ws.refuses("convert", save(state), out, "--dtype", "float16", naming=("spiky",))
    ws.refuses("convert", save({"spiky": tensor([500.0])}), "out.pt", "--dtype", "float8_e4m3fn", naming=("spiky",))
    same(ws.convert({"a": state["a"]}, "--dtype", "float16"), {"a": state["a"].half()})


def convert_overflow_policies(ws: Wscope) -> None:
    """clamp gives the largest finite value, keep-dtype spares only that tensor, and allow gives Inf."""
    state = {"big": tensor([1e5, -1e5, 0.1]), "small": randn(9)}
    results = {"clamp": tensor([65504, -65504, 0.1]).half(), "keep-dtype": state["big"], "allow": state["big"].half()}
    for policy, big in results.items():
        got = ws.convert(state, "--dtype", "float16", "--on-overflow", policy)
        same(got, {"big": big, "small": state["small"].half()})


def convert_dtype_config(ws: Wscope) -> None:
    """--dtype config casts to the dtype in config.json."""
    edit_json(f"{llama()}/config.json", dtype="float16")
    same(ws.convert("model", "--dtype", "config", out="out"), {k: v.half() for k, v in load("model").items()})


def convert_dtype_like(ws: Wscope) -> None:
    """--dtype-like gives each tensor the dtype of its match, and keeps its own values."""
    state, like = {key: randn(9) for key in "abc"}, {"a": randn(9).bfloat16(), "b": randn(9).half(), "c": randn(9)}
    same(ws.convert(state, "--dtype-like", save(like, "like.pt")), {k: v.to(like[k].dtype) for k, v in state.items()})


def convert_cast_exceptions(ws: Wscope) -> None:
    """--cast overrides --dtype, may say keep, and its last match wins."""
    a, b, c = randn(9), randn(9), randn(9)
    options = ["--dtype", "bfloat16", "--cast", "*.norm=float16", "--cast", "l.1.*=keep"]
    got = ws.convert({"l.0.w": a, "l.0.norm": b, "l.1.norm": c}, *options)
    same(got, {"l.0.w": a.bfloat16(), "l.0.norm": b.half(), "l.1.norm": c})


def convert_views(ws: Wscope) -> None:
    """Transposed, offset, stepped and expanded views are written as their logical values, cast or not."""
    w = randn(701, 1031)
    state = {"t": w.T, "part": w[3:, 5::7], "wide": w[9].expand(4, -1), "moved": randn(2, 3, 4, 5).permute(0, 3, 1, 2)}
    same(ws.convert(save(state, "in.pt")), state)
    same(ws.convert("in.pt", "--dtype", "bfloat16", out="out.pt"), {k: v.bfloat16() for k, v in state.items()})


def convert_metadata(ws: Wscope) -> None:
    """safetensors metadata survives a cast, and format=pt is there whether or not the source had it."""
    for i, metadata in enumerate([{"note": 'größe "1"\n'}, {"format": "pt", "step": "007"}]):
        save_file({"w": randn(9)}, "in.safetensors", metadata)
        ws.run("convert", "in.safetensors", f"{i}.safetensors", "--dtype", "float16")
        got, want = safe_open(f"{i}.safetensors", "pt").metadata() or {}, metadata | {"format": "pt"}
        same({key: got.get(key) for key in want}, want)


def convert_hugging_face_shards(ws: Wscope) -> None:
    """A cast, sharded folder loads as the same model in the new dtype, with a true index and small shards."""
    ws.run("convert", llama(), "out", "--dtype", "bfloat16", "--max-shard-size", "50 kb")
    same_model("out", "model", torch.bfloat16)
    equal(json.loads(Path("out/config.json").read_text())["dtype"], "bfloat16", "config dtype")
    shards = {file.name: load_file(file) for file in Path("out").glob("*.safetensors")}
    owners = {key: file for file, shard in shards.items() for key in shard}
    same(json.loads(Path("out", INDEX).read_text())["weight_map"], owners)
    need(all(sum(v.nbytes for v in shard.values()) <= 50_000 for shard in shards.values()), "a shard is too large")


def convert_tied_weights(ws: Wscope) -> None:
    """Tied embeddings, stored under one name or under two, load as the same model and are still tied."""
    for case, dtype in [("hf-tied", torch.float32), ("hf-tied-bin", torch.float16)]:
        ws.run("convert", CORPUS / case / "model", case)
        model = same_model(case, CORPUS / case / "model", dtype)
        need(model.lm_head.weight is model.model.embed_tokens.weight, f"{case}: no longer tied")


def convert_one_weight_format(ws: Wscope) -> None:
    """From a folder with both formats only the chosen one is written, and --format pytorch can be mapped."""
    source = CORPUS / "hf-bin-and-safetensors" / "model"
    for kind, file in [("safetensors", "model.safetensors"), ("pytorch", "pytorch_model.bin")]:
        ws.run("convert", source, kind, "--format", kind)
        equal([path.name for path in Path(kind).glob("*model*")], [file], "weight files")
        same(load(f"{kind}/{file}"), load(str(source)))
        same_model(kind, source, torch.bfloat16)


def convert_training_state(ws: Wscope) -> None:
    """A .pt keeps nesting, integer keys and plain values, loads mapped and weights-only, and AdamW resumes."""
    state, optimizer = training_run()
    state["notes"] = {"name": "größe", "tokens": 2**40, "best": inf, "parent": None, "none": {}, "7": [True, 1.0]}
    ws.run("convert", save(state, "in.pt"), "out.pt")
    same(load("out.pt"), state)
    optimizer.load_state_dict(load("out.pt")["optimizer"])
    optimizer.step()


def convert_to_dcp(ws: Wscope) -> None:
    """--format dcp fills a nested state through dcp.load."""
    state, target = ({"model": {"fc.w": randn(7, 5).T, "b": randn(5).bfloat16()}, "step": step} for step in (9, 0))
    ws.run("convert", save(state, "in.pt"), "out", "--format", "dcp")
    need(Path("out/.metadata").is_file(), "no out/.metadata")
    dcp.load(target, checkpoint_id="out", no_dist=True)
    same(target, state)


def convert_to_offload(ws: Wscope) -> None:
    """--format offload loads from any working directory; a safetensors source is pointed at, not copied."""
    state = {"fc.weight": randn(256, 256), "fc.bias": randn(9).bfloat16(), "step": tensor(7)}
    for source, out in [("in.pt", "raw"), ("in.safetensors", "linked")]:
        ws.run("convert", save(state, source), out, "--format", "offload")
        with contextlib.chdir(out):
            same(OffloadedWeightsLoader(save_folder="."), state)
    need(sum(len(data or b"") for data in files("linked").values()) < 20_000, "the weights were copied")


def convert_file_per_tensor(ws: Wscope) -> None:
    """Keys with "/" or "..", or differing only in case, each get their own file inside OUT, on any file system."""
    state = {key: randn(3) for key in ("a/b", "a_b", "a.b", "a-b", "a%2Fb", "..", "../up", "a/../../over", "w", "W")}
    Path("parent").mkdir()
    ws.run("convert", save(state), "parent/out", "--file-per-tensor")
    equal({*files()} - {*files("parent/out")}, {*map(Path, ["in.safetensors", "parent", "parent/out"])}, "outside OUT")
    owners = json.loads(Path("parent/out", INDEX).read_text())["weight_map"]
    equal(len({file.casefold() for file in owners.values()}), len(state), "file names that differ beyond case")
    same({key: load_file(Path("parent/out", file))[key] for key, file in owners.items()}, state)


def convert_drop_and_keys(ws: Wscope) -> None:
    """--drop removes one key and keeps the rest of its shard; --keys takes whole path parts."""
    a, b, c, d = ({key: randn(9)} for key in ("layer.1.w", "layer.10.w", "mtp.w", "lm_head.weight"))
    save_shards([a | b, c | d], dict.fromkeys(a | b, 0) | dict.fromkeys(c | d, 1))
    same(ws.convert("model", "--drop", "mtp.*", out="out"), a | b | d)
    same(ws.convert("model", "--keys", "layer.1", "--keys", "*.weight"), a | d)


def convert_root(ws: Wscope) -> None:
    """--root exports what is under the key, without the prefix, and not a neighbour that starts alike."""
    state, _ = training_run()
    same(ws.convert(save(state | {"model_ema": {"w": randn(3)}}, "in.pt"), "--root", "model"), state["model"])


def convert_rename(ws: Wscope) -> None:
    """Rules apply in order, with groups; two keys that would get one name give status 2 and no output."""
    state = {"h.0.gamma": randn(3), "h.1.gamma": randn(3)}
    got = ws.convert(state, "--rename", r"^h\.(\d+)=>layer\1", "--rename", r"^(layer1)\.gamma=>\1.weight")
    same(got, {"layer0.gamma": state["h.0.gamma"], "layer1.weight": state["h.1.gamma"]})
    ws.refuses("convert", "in.safetensors", "out.safetensors", "--rename", r"\.\d+=>", naming=("gamma",))


def convert_existing_output(ws: Wscope) -> None:
    """An existing file or folder gives status 2 and is untouched, unless --overwrite is given."""
    state = {"w": randn(9)}
    for out in (save({"old": randn(2)}, "old.safetensors"), save_shards([{"old": randn(2)}], {"old": 0}, "earlier")):
        ws.refuses("convert", save(state), out, naming=(out,))
        same(ws.convert(state, "--overwrite", out=out), state)


def convert_dry_run(ws: Wscope) -> None:
    """--dry-run prints a plan and writes nothing."""
    source, before = save({"w": randn(9)}), files()
    for out in ("out.safetensors", "out"):
        need(ws.run("convert", source, out, "--dry-run").stdout.strip(), "no plan was printed")
    need(files() == before, "something was written")


def convert_gguf_keeps_what_ggml_needs_in_float32(ws: Wscope) -> None:
    shapes = {"blk.0.ffn_up": (4, 4), "blk.0.ffn_gate_inp": (2, 4), "blk.0.ffn_norm": (4,), "output_norm": (4,)}
    source = save_gguf({f"{key}.weight": randn(shape).numpy() for key, shape in shapes.items()})
    remarks = ws.run("convert", source, "a.gguf", "--dtype", "float16", "--cast", "output_norm.weight=float16").stderr
    need("llama.cpp aborts" in remarks, remarks)
    equal(gguf_contents("a.gguf")["output_norm.weight"][0].name, "F16", "the exception's type")
    ws.run("convert", source, "b.gguf", "--dtype", "float16")
    written = gguf_contents("b.gguf")
    equal([written[f"{key}.weight"][0].name for key in shapes], ["F16", "F32", "F32", "F32"], "types")


def convert_gguf_unedited(ws: Wscope) -> None:
    """GGUF to GGUF keeps every metadata type and value, and every tensor's type and bytes."""
    cases = ("metadata", "alignment", "plain-types", "blocks-k", "blocks-iq-grid")
    sources = [CORPUS / f"gguf-{case}" / "model.gguf" for case in cases]
    for i, source in enumerate([*sources, save_gguf({"w": randn(5).numpy()})]):
        ws.run("convert", source, f"{i}.gguf")
        same(gguf_contents(f"{i}.gguf"), gguf_contents(source))


def convert_unshards_dcp(ws: Wscope) -> None:
    """DCP checkpoints from several ranks become whole tensors with the digests in expected.json."""
    for case in (CORPUS / "dcp-threads", CORPUS / "dcp-mixed-entries"):
        want = json.loads((case / "expected.json").read_text())
        same(outline(ws.convert(case / want["open"])), want["tensors"])


if __name__ == "__main__":
    sys.exit(main(globals()))
