"""Input past each row of docs/limits.md is refused by name, within 1 GB of memory."""

import http.server
import json
import os
import pickle
import re
import resource
import struct
import sys
import threading
import zipfile
from argparse import Namespace
from pathlib import Path

import h5py
import torch
from crafted import copied, event, field, gguf, onnx, safetensors, sparse, table
from harness import INDEX, edit_json, equal, files, llama, load, main, need, recipe, save
from torch import randn

ENTRY = b'"%x":{"dtype":"U8","shape":[%s1],"data_offsets":[0,1]}'
PROTOCOL = b"\x80\x02"


def said(ws, words, *command, status=(2,), **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    run = ws.run(*command, "--threads", 2, status=status, preexec_fn=cap, **options)
    need(words in run.stderr + run.stdout, f"'{words}' is not in: {run.stderr or run.stdout}")
    return run.stderr


def refused(ws, name, content, words):
    if content is not None:
        Path(name).write_bytes(content)
    need(str(name) in said(ws, words, "list", name), "the file is not named")


def safety_each_limit_has_its_check(_):
    manual = Path(__file__).resolve().parents[2] / "docs" / "limits.md"
    rows = manual.read_text().partition("|---|---|---|\n")[2].partition("\n\n")[0].splitlines()
    checks = [name.removeprefix("safety_limit_") for name in globals() if name.startswith("safety_limit_")]
    equal([re.search(r"`(\w+)` \|$", row)[1] for row in rows], checks, "the rows' checks")


def safety_limit_tensors(ws):
    refused(ws, "a.gguf", gguf(2_000_001, 0), "2,000,000 tensors")


def safety_limit_dimensions(ws):
    ws.run("list", save({"a": torch.zeros([1] * 64)}))
    refused(ws, "a.safetensors", safetensors(b"{" + ENTRY % (0, b"1," * 64) + b"}"), "64 dimensions")


def safety_limit_elements(ws):
    refused(ws, "a.safetensors", safetensors(b"{" + ENTRY % (0, b"%d," % 2**60) + b"}"), "a shape that no")


def safety_limit_nesting(ws):
    refused(ws, "a.safetensors", safetensors(b'{"__metadata__":' + b"[" * 10**6 + b"]" * 10**6 + b"}"), "nested")
    refused(ws, "a.pkl", PROTOCOL + b"]" * 10**6 + b"a" * (10**6 - 1) + b".", "200 levels")
    refused(ws, "a.gguf", gguf(0, 1) + struct.pack("<Q1sI", 1, b"a", 9) + struct.pack("<IQ", 9, 1) * 300, "200 levels")
    refused(ws, "a.msgpack", b"\x81\xa1a" * 300 + b"\0", "200 levels")
    graph = b""
    for _ in range(300):
        graph = field(1, field(5, field(6, graph)))
    refused(ws, "a.onnx", onnx(graph), "200 levels")
    with h5py.File("a.h5", "w") as file:
        file.create_group("/".join("a" * 300))
    refused(ws, "a.h5", None, "200 levels")


def safety_limit_header(ws):
    refused(ws, "a.safetensors", struct.pack("<Q", 10**8 + 1) + b"{", "100,000,000 bytes in a header")
    refused(ws, "a.gguf", gguf(0, 1) + struct.pack("<Q", 10**8 + 1), "100,000,000 bytes in a header")


def safety_limit_gguf_metadata(ws):
    array = struct.pack("<Q1sIIQ", 1, b"a", 9, 0, 2_500_001) + bytes(2_500_001)
    refused(ws, "a.gguf", gguf(0, 100_001), "100,000")
    refused(ws, "a.gguf", gguf(0, 2) + 2 * array, "5,000,000 metadata values")


def safety_limit_numpy_header(ws):
    refused(ws, "a.npy", b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**20 + 1) + b"{", "1,048,576 bytes")


def safety_limit_json(ws):
    index = b'{"weight_map":{' + b",".join(b'"%x":"a"' % number for number in range(2_100_000)) + b"}}"
    refused(ws, INDEX, index, "2,001,000 values")
    refused(ws, sparse(INDEX, b"{", 200_000_001), None, "200,000,000 bytes")
    Path(INDEX).unlink()
    # A side file past its limit gives a warning, and the weights still open.
    edit_json(llama() + "/config.json", table=[0] * 5_000_000)
    equal(len(ws.json("list", "model")["tensors"]), len(load("model")), "tensors")
    said(ws, "2,001,000 values", "audit", "model", status=(0,))


def safety_limit_recipe(ws):
    source, before = save({"w": randn(4)}), files()
    command = ("convert", source, "out.safetensors", "--recipe", "recipe.json")
    Path("recipe.json").write_text('{"format": "weightscope-recipe", "steps": [' + "0," * 45_000_000 + "0]}")
    said(ws, "2,001,000 values", *command)
    sparse("recipe.json", b"{", 10**8 + 1)
    said(ws, "100,000,000 bytes", *command)
    Path("recipe.json").unlink()
    need(files() == before, "the refused job left a file")


def safety_limit_zip(ws):
    def ending(size):
        return b"PK\5\6" + struct.pack("<HHHHIIH", 0, 0, 0xFFFF, 0xFFFF, size, 4, 0)

    refused(ws, sparse("a.npz", b"PK\3\4", 4 + 256_000_001, ending(256_000_001)), None, "256,000,000 bytes")
    records = (b"PK\1\2" + struct.pack("<24xH16x", 1) + b"a") * 2_001_001
    refused(ws, "a.npz", b"PK\3\4" + records + ending(len(records)), "2,001,000 records")


def safety_limit_pickle_objects(ws):
    with zipfile.ZipFile("a.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/data.pkl", PROTOCOL + b"]" + b"Na" * 50_000_000 + b".")
    refused(ws, "a.pt", None, "bytes of objects")


def safety_limit_pickle_keys(ws):
    doubling = []
    for _ in range(60):
        doubling = {"a": doubling, "b": doubling}
    refused(ws, "a.pkl", pickle.dumps(doubling), "bytes of keys and values")


def safety_limit_pickle_stack(ws):
    refused(ws, "a.pkl", PROTOCOL + b"N" * (2**24 + 2) + b".", "16,777,216 unfinished objects")
    names = b"".join(b"cm\nf%d\n0" % number for number in range(100_002))
    refused(ws, "a.pkl", PROTOCOL + names + b"N.", "100,000 classes")


def safety_limit_unpacked_index(ws):
    refused(ws, "a.onnx", onnx(field(5, field(8, b"a")) * 1_100_000), "536,870,912 bytes in an unpacked index")


def safety_limit_key(ws):
    refused(
        ws, "a.msgpack", b"\x81\xa1a\x81\xda" + struct.pack(">H", 4097) + b"a" * 4097 + b"\0", "4,096 bytes in a key"
    )


def safety_limit_orbax_chunks(ws):
    folder = copied("frameworks/variant-zarr2-settings/checkpoint")
    edit_json(folder / "edges/.zarray", shape=[1001, 1000], chunks=[1, 1])
    refused(ws, folder, None, "1,000,000 chunks")


def safety_limit_blocks(ws):
    chunk = copied("frameworks/variant-zarr2-settings/checkpoint") / "blosc/0.0"
    content = chunk.read_bytes()
    chunk.write_bytes(
        content[:2] + bytes([content[2] & ~2]) + content[3:8] + struct.pack("<I", 2**26 + 1) + content[12:]
    )
    said(ws, "67,108,864 bytes in a Blosc block", "stats", "checkpoint")
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", (4,), "u1", maxshape=(None,), chunks=(2**28 + 1,))
    refused(ws, "a.h5", None, "268,435,456 bytes in an HDF5 chunk")


def safety_limit_tensorflow_entry(ws):
    Path("a.data-00000-of-00001").touch()
    entry = field(1, 1) + field(15, bytes(2**22))
    refused(ws, "a.index", table([(b"", field(1, 1)), (b"w", entry)]), "4,194,304 bytes in an entry")


def safety_limit_sparse_indices(ws):
    count = 2**24 + 1
    values = field(1, count) + field(2, 2) + field(8, b"a") + field(9, bytes(count))
    indices = field(1, count) + field(2, 7) + field(9, bytes(8 * count))
    tensor = field(1, values) + field(2, indices) + field(3, count)
    refused(ws, "a.onnx", onnx(field(15, tensor)), "16,777,216 indices")


def safety_limit_zero_ranks(ws):
    folder = copied("corpus/zero-stage2-fp32/checkpoint")
    state = {"zero_stage": 2, "partition_count": 2**17 + 1, "single_partition_of_fp32_groups": [randn(1)]}
    torch.save({"optimizer_state_dict": state}, folder / "global_step3/zero_pp_rank_0_mp_rank_00_optim_states.pt")
    refused(ws, folder, None, "131,072 ranks")


def safety_limit_parallel_ranks(ws):
    Path("iter_0000001/mp_rank_00_000").mkdir(parents=True)
    args = Namespace(tensor_model_parallel_size=256, pipeline_model_parallel_size=257)
    torch.save({"args": args, "model": {"a": randn(1)}}, "iter_0000001/mp_rank_00_000/model_optim_rng.pt")
    refused(ws, "iter_0000001", None, "65,536 ranks")


def safety_limit_config_sizes(ws):
    case = copied("layouts/megatron-llama")
    edit_json(case / "reference/config.json", hidden_size=2**21 + 1)
    options = ("--layout", "huggingface", "--config-from", case / "reference")
    said(ws, "no usable hidden_size", "convert", case / "checkpoint", "out", *options)


def safety_limit_quantized_row(ws):
    key = "model.layers.0.mlp.down_proj.weight"
    folder = llama(**{key: randn(1, 2**22 + 128)})
    written = ws.convert(folder, "--quantize", "fp8", out="out")
    equal([written[key].dtype, written[key.replace("0", "1")].dtype], [torch.float32, torch.float8_e4m3fn], "dtypes")


def safety_limit_quant_state(ws):
    path = str(copied("quantized/bnb-fp4/model") / "model.safetensors")
    state = {key: value.clone() for key, value in load(path).items()}
    key = next(key for key in state if "quant_state" in key)
    save(state | {key: torch.cat([state[key], torch.full([2**16], 32, dtype=torch.uint8)])}, path)
    said(ws, "far too long", "convert", "model", "out", "--dtype", "float32")


def safety_limit_pattern_steps(ws):
    config = copied("quantized/gptq-4bit-v1/model") / "config.json"
    settings = json.loads(config.read_text())["quantization_config"] | {"dynamic": {r"(.*.*)*\d{9}": {"bits": 8}}}
    edit_json(config, quantization_config=settings)
    Path("model/quantize_config.json").unlink(missing_ok=True)
    said(ws, "pattern", "convert", "model", "out", "--dtype", "float32")


def safety_limit_edits(ws):
    source, step = save({"w": randn(4)}), {"op": "scale", "keys": ["w"], "factor": -1}
    ws.convert(source, *recipe(*[step] * 500))
    said(ws, "500 edits", "convert", source, "out.safetensors", *recipe(*[step] * 501))


def safety_limit_renamed_key(ws):
    doubling = [{"op": "rename_by_rule", "rule": r"^(.+)$=>\1\1"}] * 16
    said(ws, "65535", "convert", save({"w": randn(4)}), "out.safetensors", *recipe(*doubling))


def safety_limit_overlaps(ws):
    entries = b",".join(ENTRY % (number, b"") for number in range(1_700_000))
    Path("a.safetensors").write_bytes(safetensors(b"{" + entries + b"}"))
    said(ws, "1,000 overlapping", "list", "a.safetensors", "--partial")


def safety_limit_ssh_message(ws):
    Path("reply").write_bytes(b"wscope-serve 1\n" + struct.pack("<IQ", 2**28 + 1, 0x104))
    Path("ssh").write_text("#!/bin/sh\ncat reply\nexec cat >/dev/null\n")
    Path("ssh").chmod(0o755)
    said(ws, "268,435,456 bytes", "list", "ssh://host/a", env=os.environ | {"WSCOPE_SSH_COMMAND": "./ssh"})


def safety_limit_listing_pages(ws):
    class EndlessHub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.dumps({"sha": "a" * 40} if "/revision/" in self.path else []).encode()
            self.send_response(200)
            self.send_header("Link", f'<{endpoint}/api/models/org/m/tree/more>; rel="next"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), EndlessHub) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            said(ws, "2,000 pages", "list", "hf://org/m", env={"HF_ENDPOINT": endpoint, "HOME": str(Path.cwd())})
        finally:
            server.shutdown()


def safety_limit_logs(ws):
    for step in (1, 2):
        Path(f"run/step-{step}").mkdir(parents=True)
        save({"w": randn(4)}, f"run/step-{step}/model.safetensors")
    log = Path("run/events.out.tfevents.1")
    log.write_bytes(event(*(b"%d" % number for number in range(10_002))))
    said(ws, "10,000 logged curves", "timeline", "run", status=(0,))
    log.write_bytes(event(*[b"a"] * 1000) * 4001)
    said(ws, "4,000,000 logged numbers", "timeline", "run", status=(0,))


def safety_limit_tokens(ws):
    for rows, is_ranked in ((2**21, True), (2**21 + 1, False)):
        sides = [save({"model.embed_tokens.weight": randn(rows, 2)}, f"{side}.safetensors") for side in "ab"]
        equal(bool(ws.json("diff", *sides, "--parts", status=(1,))["tensors"][0].get("parts")), is_ranked, "parts")


def safety_controls_in_json(ws):
    """JSON is read on terminals too."""
    key = "a\x9b31m\u202eb"
    output = ws.run("list", save({key: randn(1)}), "--json").stdout
    need("\x9b" not in output and "\u202e" not in output, "a control character is printed raw")
    equal(json.loads(output)["tensors"][0]["key"], key, "the key")


if __name__ == "__main__":
    sys.exit(main(globals()))
