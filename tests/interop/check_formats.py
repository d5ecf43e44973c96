#!/usr/bin/env python3
"""Hold readers and writers against the real libraries where the corpus does not: check_formats.py WSCOPE [GLOB...]."""

import argparse
import collections
import io
import os
import pickle
import struct
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch.package
from harness import Wscope, equal, load, main, need, outline, same, save, save_gguf, training_run
from torch import Tensor, randn
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

Pair = collections.namedtuple("Pair", "left right")


def listed(ws: Wscope, path: str) -> dict[str, Any]:
    rows = ws.json("list", path, "--sha256")["tensors"]
    return {row["key"]: {field: row[field] for field in ("dtype", "shape", "sha256")} for row in rows}


def lists_as(ws: Wscope, path: str, state: dict[str, Tensor]) -> None:
    same(listed(ws, path), outline(state))


def read_gguf_blocks(ws: Wscope) -> None:
    """Random bytes of every block type that the gguf package decodes give its bits."""
    writer, want = gguf.GGUFWriter("in.gguf", "llama"), {}
    for kind, (length, size) in gguf.GGML_QUANT_SIZES.items():
        blocks = torch.randint(256, (600, 2 * size), dtype=torch.uint8).numpy()
        try:
            want[kind.name] = torch.from_numpy(gguf.dequantize(blocks, kind).astype("f4")) if length > 1 else None
        except NotImplementedError:
            continue
        if length > 1:
            writer.add_tensor(kind.name, blocks, raw_dtype=kind)
    for write in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file):
        write()
    writer.close()
    got = ws.convert("in.gguf", "--dtype", "float32")
    need({"MXFP4", "NVFP4", "IQ1_M"} <= got.keys(), "the gguf package is too old to be the oracle")
    same({k: v.nan_to_num(7) for k, v in got.items()}, {k: v.nan_to_num(7) for k, v in want.items() if v is not None})


def read_numpy_objects(ws: Wscope) -> None:
    """np.save pickles a dict or a ragged list."""
    w, b = randn(3, 2), randn(5)
    np.save("in.npy", {"fc": {"w": w.numpy()}, "b": b.numpy(), "epoch": 3})
    lists_as(ws, "in.npy", {"fc.w": w, "b": b})
    equal(ws.json("list", "in.npy")["values"], {"epoch": 3}, "values")
    np.savez_compressed("in.npz", layers=np.array([w.numpy(), b.numpy()], dtype=object), state={"b": b.numpy()})
    lists_as(ws, "in.npz", {"layers.0": w, "layers.1": b, "state.b": b})
    np.save("named.npy", {"w": w.numpy(), "hook": eval})
    equal(len(ws.audit("named.npy", "error")), 1, "errors for a pickle that names eval")


def read_gguf_big_endian(ws: Wscope) -> None:
    state = {"w": randn(3, 5), "h": randn(7).half()}
    lists_as(ws, save_gguf({key: value.numpy() for key, value in state.items()}, gguf.GGUFEndian.BIG), state)


def read_sparse_layouts(ws: Wscope) -> None:
    matrix = randn(300, 240).relu()
    batches = torch.stack([matrix[:12, :8], matrix[:12, :8].flip(0)])
    state = {
        "coo": matrix.to_sparse(),
        "csr": matrix.to_sparse_csr(),
        "csc": matrix.to_sparse_csc(),
        "bsr": matrix.to_sparse_bsr((3, 4)),
        "bsc": matrix.to_sparse_bsc((5, 2)),
        "batched": batches.to_sparse_csr(),
        "hybrid": batches.to_sparse(2),
        "repeats": torch.sparse_coo_tensor(torch.randint(9, (2, 500)), torch.randint(-9, 9, (500,)), (9, 9)),
        "repeated_floats": torch.sparse_coo_tensor([[1, 0, 1]], [0.5, 1, 0.25], (3,)),
        "nothing": torch.zeros(4, 5).to_sparse_csr(),
    }
    lists_as(ws, save(state, "in.pt"), {key: value.to_dense() for key, value in state.items()})


def read_lazy_flags(ws: Wscope) -> None:
    number = randn(4, 5, dtype=torch.complex64)
    lists_as(
        ws, save(state := {"conj": number.conj(), "neg": number.clone().conj().imag, "plain": number}, "in.pt"), state
    )


def read_plain_pickles(ws: Wscope) -> None:
    weight, array = randn(90, 70), np.arange(6000.0).reshape(10, 20, 30).transpose(1, 0, 2)
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        Path("in.pkl").write_bytes(pickle.dumps({"w": weight.T, "a": array, "p": torch.nn.Parameter(weight)}, protocol))
        lists_as(ws, "in.pkl", {"w": weight.T, "a": torch.from_numpy(array), "p": weight})


def read_tensors_inside_objects(ws: Wscope) -> None:
    """No tensor goes unlisted, and a file with foreign objects still converts to one that loads safely."""
    a, b, c = randn(3), randn(4), randn(5)
    owner = argparse.Namespace(lr=0.1, device=torch.device("cpu"), mean=c)
    owner.child = argparse.Namespace(parent=owner)
    save({"pair": Pair(a, 1), "queue": collections.deque([b]), "args": owner}, "in.pt")
    lists_as(ws, "in.pt", {"pair.0": a, "queue.0": b, "args.mean": c})
    need("args.device" in ws.run("convert", "in.pt", "out.pt").stderr, "the foreign object is not listed as left out")
    same(load("out.pt")["args"], {"lr": 0.1, "mean": c})


def read_the_tar_format(ws: Wscope) -> None:
    """No PyTorch that installs today writes it, so it is assembled here, and torch.load says what it holds."""
    marker = object()

    class Pickler(pickle.Pickler):
        def persistent_id(self, item: object) -> str | None:
            return "2" if item is marker else None

    def pickles(*items: object) -> bytes:
        stream = io.BytesIO()
        for item in items:
            Pickler(stream, 2).dump(item)
        return stream.getvalue()

    elements = struct.pack("<q", 20) + randn(20).numpy().tobytes()
    members = {
        "sys_info": pickles({}),
        "pickle": pickles({"w": marker}),
        "tensors": pickles(1, (2, 1, None)) + struct.pack("<6q", 2, 3, 4, 1, 3, 2),
        "storages": pickles(1, (0, "cpu", torch.FloatStorage)) + elements + pickles([(1, 0, 5, 15)]),
    }
    with tarfile.open("in.pth", "w") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            member.mtime = 0.5  # A fraction makes tarfile add the extended headers that real files have.
            archive.addfile(member, io.BytesIO(content))
    lists_as(ws, "in.pth", torch.load("in.pth", weights_only=False))


def read_torchscript(ws: Wscope) -> None:
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
    torch.jit.script(model).save("in.pt")
    lists_as(ws, "in.pt", model.state_dict())
    torch.jit.freeze(torch.jit.script(model[0].eval())).save("frozen.pt")
    lists_as(ws, "frozen.pt", {"CONSTANTS.0": model[0].weight.data, "CONSTANTS.1": model[0].bias.data})
    torch.save(torch.fx.symbolic_trace(model), "traced.pt")
    lists_as(ws, "traced.pt", model.state_dict())
    torch.export.save(torch.export.export(model[0], (randn(2, 3),)), "program.pt2")
    lists_as(ws, "program.pt2", model[0].state_dict())


def read_torch_packages(ws: Wscope) -> None:
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
    state = model.state_dict()

    def package(path: str, **resources: object) -> None:
        with torch.package.PackageExporter(path) as exporter:
            exporter.extern("**")
            exporter.save_text("notes", "about.txt", "text")
            for name, resource in resources.items():
                exporter.save_pickle("models", f"{name}.pkl", resource)

    package("one.pt", data=model, settings={"rate": 0.1})
    lists_as(ws, "one.pt", state)
    package("traced.pt", model=torch.fx.symbolic_trace(model))
    lists_as(ws, "traced.pt", state)
    package("two.package", first=model, second=state)
    lists_as(ws, "two.package", {f"models.{name}.{key}": state[key] for name in ("first", "second") for key in state})


def read_unused_storage(ws: Wscope) -> None:
    findings = ws.json("audit", save({"row": randn(1000, 1000)[3], "own": randn(5000)}, "in.pt"))["findings"]
    equal([found["keys"] for found in findings if found["check"] == "unused-storage"], [["row"]], "keys")


def read_fp8_scales(ws: Wscope) -> None:
    weight = randn(300, 200).to(torch.float8_e4m3fn)
    scales = {"a.weight_scale": randn(()), "b.weight_scale": randn(300, 1), "c.weight_scale_inv": randn(3, 2)}
    factors = [*scales.values()]
    factors[2] = factors[2].repeat_interleave(128, 0).repeat_interleave(128, 1)[:300, :200]
    got = ws.convert({f"{name}.weight": weight.clone() for name in "abc"} | scales, "--dtype", "float32")
    same(got, {f"{name}.weight": weight.float() * factor for name, factor in zip("abc", factors, strict=True)})
    torchao = {"weight.qdata": weight, "weight.scale": factors[1]}
    same(ws.convert(torchao, "--dtype", "float32"), {"weight.qdata": weight.float() * factors[1]})


def save_on_four_ranks(rank: int, folder: str) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=4)
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(7, 12), torch.nn.Linear(12, 5))
    whole = {key: value.clone() for key, value in model.state_dict().items()}
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    columns = distribute_tensor(whole["1.weight"], init_device_mesh("cpu", (4,)), [Shard(1)])
    dcp.save({"columns": columns, "same": whole["0.bias"]}, checkpoint_id=f"{folder}/dcp", use_collectives=False)
    parallelize_module(model, mesh["tp"], {"0": ColwiseParallel(), "1": RowwiseParallel()})
    fully_shard(model, mesh=mesh["dp"])
    state = model.state_dict() | {"drifted": torch.full((3,), float(rank))}
    torch.save(state, f"{folder}/ranks/model_world_size_4_rank_{rank}.pt")
    if rank == 0:
        torch.save(whole, f"{folder}/whole.pt")
    dist.destroy_process_group()


def read_what_ranks_save_alone(ws: Wscope) -> None:
    """DCP with an index for each rank, and rank files of FSDP on top of tensor parallelism."""
    Path("ranks").mkdir()
    torch.multiprocessing.start_processes(save_on_four_ranks, (os.getcwd(),), nprocs=4, start_method="fork")
    whole = load("whole.pt")
    lists_as(ws, "dcp", {"columns": whole["1.weight"], "same": whole["0.bias"]})
    lists_as(ws, "ranks", whole | {"drifted": torch.zeros(3)})
    ws.flags("ranks", "drifted", "warning")
    Path("dcp/__2.metadata").unlink()
    ws.refuses("list", "dcp", naming=("__2.metadata",))


def convert_unusual_dtypes_to_pytorch(ws: Wscope) -> None:
    plain = {
        "u16": torch.arange(9).to(torch.uint16),
        "c": randn(3, dtype=torch.complex128),
        "big": -(2**70),
        "b": b"\xff",
    }
    affine = {
        "tensor": torch.quantize_per_tensor(randn(4, 5), 0.03, 7, torch.quint8),
        "channel": torch.quantize_per_channel(randn(4, 5), randn(5).abs(), torch.arange(5), 1, torch.qint8),
    }
    ws.run("convert", save(plain | affine, "in.pt"), "out.pt")
    got = load("out.pt")
    same(
        {k: v.dequantize() if k in affine else v for k, v in got.items()},
        plain | {k: v.dequantize() for k, v in affine.items()},
    )
    equal(zipfile.ZipFile("out.pt").testzip(), None, "a record with a wrong CRC")


def convert_more_records_than_plain_zip_counts(ws: Wscope) -> None:
    state = {f"k{i}": row for i, row in enumerate(randn(66_000, 1).unbind())}
    ws.run("convert", save(state, "in.pt"), "out.npz")
    with np.load("out.npz") as arrays:
        equal((len(arrays), arrays["k65999"].item()), (len(state), state["k65999"].item()), "count and last value")


def convert_to_numpy(ws: Wscope) -> None:
    state = {"a/b": randn(3, 4).T, "one": randn(5).bfloat16(), "scalar": torch.tensor(7), "empty": randn(0, 2) > 0}
    ws.run("convert", save(state, "in.pt"), "out.npz")
    with np.load("out.npz") as arrays:
        same({key: torch.from_numpy(arrays[key]) for key in arrays}, state | {"one": state["one"].float()})
    ws.run("convert", "in.pt", "out.npy", "--keys", "one")
    same({"one": torch.from_numpy(np.load("out.npy"))}, {"one": state["one"].float()})


def convert_training_state_to_dcp(ws: Wscope) -> None:
    """PyTorch rebuilds the nesting from our index, with integer keys as text as in its own."""
    state, _ = training_run()
    ws.run("convert", save(state, "in.pt"), "out", "--format", "dcp", "--max-shard-size", "200")
    dcp_to_torch_save("out", "back.pt")
    state["optimizer"]["state"] = {str(key): value for key, value in state["optimizer"]["state"].items()}
    same(load("back.pt"), state)


if __name__ == "__main__":
    sys.exit(main(globals()))
