"""Hold each edit of a recipe against PyTorch and PEFT."""

import inspect
import operator
import re
import sys

import gguf
import numpy as np
import torch
from harness import CORPUS, equal, gguf_contents, load, main, name, need, recipe, same, save, save_gguf, training_run
from safetensors import safe_open
from torch import inf, nan, randn, tensor


def edit_shapes(ws):
    """Transpose, reshape, slice and pad give PyTorch's elements, one after another and across chunks."""
    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        w = (100 * randn(67, 33, 71)).to(dtype)
        want = torch.nn.functional.pad(w.transpose(0, 2)[:, 3:30].reshape(-1, 67), (0, 4), value=2).T
        steps = recipe(
            {"op": "transpose", "key": "w", "axis": 0, "with_axis": 2},
            {"op": "slice", "key": "w", "axis": 1, "start": 3.0, "stop": 30},
            {"op": "reshape", "key": "w", "shape": [-1, 67]},
            {"op": "pad", "key": "w", "axis": 1, "size": 71, "value": 2},
            {"op": "transpose", "key": "w", "axis": 0, "with_axis": 1},
        )
        same(ws.convert({"w": w}, *steps), {"w": want})


def edit_values(ws):
    """Scale, clamp, fill and replacing NaN and Inf give PyTorch's bits."""
    for dtype in (torch.float64, torch.float32, torch.bfloat16, torch.float16):
        w = randn(301, 257).to(dtype)
        w[5, :3] = tensor([nan, inf, -inf])
        want = (w.nan_to_num(0.5, 7, -9) * 0.3).clamp(-0.41, 0.77)
        want[250:260, 7:200] = 0.1
        steps = recipe(
            {"op": "replace_not_finite", "keys": ["w"], "nan": 0.5, "inf": 7, "negative_inf": -9},
            {"op": "scale", "keys": ["w"], "factor": 0.3},
            {"op": "clamp", "keys": ["w"], "min": -0.41, "max": 0.77},
            {"op": "fill", "key": "w", "start": [250, 7], "sizes": [10, 193], "value": "0.1"},
        )
        same(ws.convert({"w": w}, *steps), {"w": want})


def edit_dtypes(ws):
    """A cast of a named tensor reaches integers and bool as Tensor.to does, and an overflow is refused."""
    w = (randn(999) * 20).clamp(-120, 120)
    for dtype in (torch.int8, torch.int64, torch.bool, torch.float8_e5m2fnuz, torch.float8_e4m3fnuz):
        same(ws.convert({"w": w}, *recipe({"op": "cast", "keys": ["w"], "dtype": name(dtype)})), {"w": w.to(dtype)})
    scales = torch.cat([randn(9999).abs(), tensor([0.75, 1.5, 3, 2**-127, 2**-126])])
    same(ws.convert({"s": scales}, "--dtype", "float8_e8m0fnu"), {"s": scales.to(torch.float8_e8m0fnu)})
    step = recipe({"op": "cast", "keys": ["w"], "dtype": "uint8"})
    ws.refuses("convert", save({"w": w}), "out.pt", *step, naming=("step 1", "does not fit"))


def edit_blend_and_import(ws):
    """A blend matches lerp across formats and prefixes, and a .npy replaces or adds a tensor."""
    a, b, extra = randn(40, 50), randn(40, 50), randn(7)
    np.save("extra.npy", extra.numpy())
    steps = recipe(
        {"op": "blend", "keys": [], "path": save({"module.w": b, "module.bias": randn(7)}, "b.pt"), "weight": 0.3},
        {"op": "import", "key": "bias", "path": "extra.npy", "from_key": ""},
        {"op": "import", "key": "new", "path": "b.pt", "from_key": "module.w"},
    )
    got = ws.convert({"w": a, "bias": randn(7), "ids": tensor([1, 2])}, *steps)
    torch.testing.assert_close(got.pop("w"), a.lerp(b, 0.3), rtol=1e-6, atol=1e-6)
    same(got, {"bias": extra, "new": b, "ids": tensor([1, 2])})


def edit_ties(ws):
    """Tied keys share a storage in a .pt, and untied ones do not."""
    w = randn(5, 4)
    steps = recipe({"op": "tie", "key": "c", "to": "d"}, {"op": "untie", "key": "b"})
    ws.run("convert", save({"a": w, "b": w, "c": randn(3), "d": randn(3)}, "in.pt"), "out.pt", *steps)
    got = torch.load("out.pt")
    same({"b": got["b"], "c": got["c"]}, {"b": w, "c": got["d"]})
    equal([got[x].data_ptr() == got[y].data_ptr() for x, y in ("ab", "cd")], [False, True], "shared storage")


def edit_takes_optimizer_state_along(ws):
    """After a layer is deleted and another padded, AdamW resumes on the model that remains."""
    state, _ = training_run()
    steps = recipe(
        {"op": "delete", "keys": ["model.0"]},
        {"op": "pad", "key": "model.1.weight", "axis": 1, "size": 6},
        {"op": "rename", "from": "model.1", "to": "model.0"},
        {"op": "set", "key": "optimizer.param_groups.0.betas.1", "value": "0.95"},
    )
    ws.run("convert", save(state, "in.pt"), "out.pt", *steps)
    got, model = load("out.pt"), torch.nn.Sequential(torch.nn.Linear(6, 3))
    optimizer = torch.optim.AdamW(model.parameters())
    model.load_state_dict(got["model"])
    optimizer.load_state_dict(got["optimizer"])
    want = torch.nn.functional.pad(state["optimizer"]["state"][2]["exp_avg"], (0, 1))
    same({"m": optimizer.state[model[0].weight]["exp_avg"]}, {"m": want})
    equal(optimizer.param_groups[0]["betas"], (0.9, 0.95), "betas")
    model(randn(2, 6)).sum().backward()
    optimizer.step()


def edit_metadata_keeps_types(ws):
    """--set keeps each GGUF key's type and refuses what it cannot hold; safetensors metadata stays text."""
    source = CORPUS / "gguf-metadata" / "model.gguf"
    changes = ["--set", "example.uint8=7", "--set", "general.name=12", "--set", "example.float32=2"]
    ws.run("convert", source, "out.gguf", *changes, "--unset", "example.int8")
    before, after = gguf_contents(source), gguf_contents("out.gguf")
    for key, value in {"example.uint8": 7, "general.name": "12", "example.float32": 2.0}.items():
        equal(after[key], (before[key][0], value), key)
    need("example.int8" not in after, "example.int8 is still there")
    ws.refuses("convert", source, "bad.gguf", "--set", "example.uint8=300", naming=("300", "uint8"))
    ws.run("convert", save({"w": randn(2)}, "in.pt"), "out.safetensors", "--set", "step=007")
    equal(safe_open("out.safetensors", "pt").metadata()["step"], "007", "metadata")


def edit_gives_a_new_gguf_key_the_type_that_ggml_expects(ws):
    """Every number that the gguf package has a method for, given as a whole number."""
    writer = inspect.getsource(gguf.GGUFWriter)
    calls = re.findall(r"self\.add_(float32|u?int32)\(Keys\.([\w.]+?)(?:\.format)?[(,]", writer)
    names = {operator.attrgetter(path)(gguf.Keys): kind.upper() for kind, path in calls}
    want = {key.format(arch="llama", dense="dense_2"): kind for key, kind in names.items() if "alignment" not in key}
    need(len(want) > 100, "the package's writer is no longer understood")
    ws.run("convert", save_gguf({"w": randn(2).numpy()}), "out.gguf", *(f"--set={key}=2" for key in want))
    got = gguf_contents("out.gguf")
    same({key: got[key][0][0].name for key in want}, want)


if __name__ == "__main__":
    sys.exit(main(globals()))
