"""Input past each limit in docs/limits.md is refused by name, within 1 GB of address space."""

import json
import pickle
import resource
import struct
import sys
import zipfile
from pathlib import Path

from harness import INDEX, equal, files, llama, load, main, need, save
from torch import randn


def refused(ws, name, content, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    Path(name).write_bytes(content)
    message = ws.run("list", name, "--partial", "--threads", 2, status=(2,), preexec_fn=cap).stderr
    need(name in message and words in message, message)


def safetensors(header):
    return struct.pack("<Q", len(header)) + header + b"x"


def safety_safetensors_limits(ws):
    entry = b'"%x":{"dtype":"U8","shape":[%s1],"data_offsets":[0,1]}'
    refused(ws, "a.safetensors", struct.pack("<Q", 10**8 + 1) + b"{", "bytes in a header")
    refused(ws, "a.safetensors", safetensors(b"{" + entry % (0, b"1," * 10**6) + b"}"), "64 dimensions")
    refused(ws, "a.safetensors", safetensors(b'{"__metadata__":' + b"[" * 10**6 + b"]" * 10**6 + b"}"), "nested")
    entries = b",".join(entry % (number, b"") for number in range(1_700_000))
    refused(ws, "a.safetensors", safetensors(b"{" + entries + b"}"), "overlap")


def safety_gguf_and_numpy_limits(ws):
    array = struct.pack("<Q1sIIQ", 1, b"a", 9, 0, 4_900_000) + bytes(4_900_000)
    refused(ws, "a.gguf", b"GGUF" + struct.pack("<IQQ", 3, 2**40, 0), "2,000,000 tensors")
    refused(ws, "a.gguf", b"GGUF" + struct.pack("<IQQ", 3, 0, 2) + 2 * array, "metadata values")
    refused(ws, "a.npy", b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**31) + b"{", "bytes in a NumPy header")


def safety_pickle_limits(ws):
    doubling = []
    for _ in range(60):
        doubling = {"a": doubling, "b": doubling}
    refused(ws, "a.pkl", pickle.dumps(doubling), "bytes of keys and values")
    refused(ws, "a.pkl", b"\x80\x02" + b"]" * 10**6 + b"a" * (10**6 - 1) + b".", "levels of nesting")
    refused(ws, "a.pkl", b"\x80\x02" + b"N" * 20_000_000 + b".", "unfinished objects")
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/data.pkl", b"\x80\x02]" + b"Na" * 50_000_000 + b".")
    refused(ws, "a.pt", Path("bomb.zip").read_bytes(), "bytes of objects")


def safety_index_limit(ws):
    index = b'{"weight_map":{' + b",".join(b'"%x":"a"' % number for number in range(2_100_000)) + b"}}"
    refused(ws, INDEX, index, "values in a JSON document")


def safety_limit_config(ws):
    """A side file past its limit gives a warning, and the weights still open."""
    config = Path(llama(), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"table": [0] * 5_000_000}))
    equal(len(ws.json("list", "model")["tensors"]), len(load("model")), "tensors")


def safety_limit_recipe(ws):
    source, before = save({"w": randn(4)}), files()
    Path("recipe.json").write_text(
        '{"format": "weightscope-recipe", "version": 1, "steps": [' + "0," * 45_000_000 + "0]}"
    )
    options = {"status": (2,), "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))}
    message = ws.run("convert", source, "out.safetensors", "--recipe", "recipe.json", **options).stderr
    need("recipe.json" in message and "out of memory" not in message, f"the limit is not named: {message}")
    Path("recipe.json").unlink()
    need(files() == before, "the refused job left a file")


def safety_limit_controls_in_json(ws):
    """JSON is read on terminals too."""
    key = "a\x9b31m\u202eb"
    output = ws.run("list", save({key: randn(1)}), "--json").stdout
    need("\x9b" not in output and "\u202e" not in output, "a control character is printed raw")
    equal(json.loads(output)["tensors"][0]["key"], key, "the key")


if __name__ == "__main__":
    sys.exit(main(globals()))
