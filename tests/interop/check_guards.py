"""Jobs that once ended well but spoiled a model, a folder or an exit status."""

import os
import shutil
import signal
import stat
import struct
import subprocess
import sys
from pathlib import Path

import torch
import transformers
from harness import (
    edit_json,
    equal,
    gguf_contents,
    llama,
    load,
    main,
    need,
    same,
    same_model,
    save,
    save_gguf,
    save_shards,
)
from torch import randn


def sparse_zeros(path, tensors):
    """A float32 safetensors file that takes long to read and no room on the disk."""
    size = 2**28
    entries = (
        f'"w{i}":{{"dtype":"F32","shape":[{size // 4}],"data_offsets":[{i * size},{(i + 1) * size}]}}'
        for i in range(tensors)
    )
    header = f"{{{','.join(entries)}}}".encode()
    Path(path).write_bytes(struct.pack("<Q", len(header)) + header)
    os.truncate(path, 8 + len(header) + tensors * size)
    return path


def once_reading(ws, *args):
    """Starts a job, and returns it when it has read its first megabytes."""
    job = subprocess.Popen([str(ws.path), *args], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while job.poll() is None and int(Path(f"/proc/{job.pid}/io").read_text().split()[1]) < 2**24:
        pass
    need(job.poll() is None, "the job ended too soon")
    return job


def convert_keeps_any_tokenizer_file(ws):
    """Tokenizers read files whose names follow no rule."""
    model = llama()
    Path("vocab.txt").write_text("a@@ 5\nb 4\n")
    Path("codes").write_text("a c</w> 9\n")
    transformers.PhobertTokenizer("vocab.txt", "codes").save_pretrained(model)
    Path(model, "dict.txt").write_text("a 1\n")
    Path(model, "tf_model.h5").write_text("weights")
    message = ws.run("convert", model, "out").stderr
    before, after = (
        transformers.PhobertTokenizer.from_pretrained(path, local_files_only=True) for path in (model, "out")
    )
    equal(after.encode("ab b"), before.encode("ab b"), "tokens")
    equal({*os.listdir(model)} - {*os.listdir("out")}, {"tf_model.h5"}, "files that were left")
    need("tf_model.h5" in message, "what was left is not listed")


def convert_forgets_the_sources_weights_name(ws):
    shutil.copytree(llama(), "plain")
    Path("model/model.safetensors").rename("model/own.safetensors")
    edit_json("model/config.json", transformers_weights="own.safetensors")
    ws.run("convert", "model", "out")
    same_model("out", "plain", torch.float32)


def convert_under_a_stale_index(ws):
    state = {"a": randn(3), "b": randn(3)}
    model = save_shards([{key: value} for key, value in state.items()], {})
    older = {key: f"model-0000{i + 1}-of-00003.safetensors" for i, key in enumerate("abc")}
    edit_json(f"{model}/model.safetensors.index.json", weight_map=older)
    ws.refuses("convert", model, "out", naming=("stale", "--partial"))
    equal([row["key"] for row in ws.json("convert", model, "out", "--partial")["left_out"]], ["c"], "left out")
    same(load("out"), state)


def convert_gguf_with_a_long_name(ws):
    name = "n" * 70
    source = save_gguf({name: randn(2, 4).numpy(), "short": randn(4).numpy()})
    ws.run("convert", source, "out.gguf", "--set", "general.name=x")
    equal(gguf_contents("out.gguf")[name], gguf_contents(source)[name], "the tensor")
    ws.refuses("convert", source, "more.gguf", "--rename", f"short=>{'s' * 64}", naming=("63",))


def convert_gguf_with_an_unknown_type(ws):
    source = Path(save_gguf({"known": randn(4).numpy(), "novel": randn(4).numpy()}))
    info = b"novel" + struct.pack("<IQ", 1, 4)
    source.write_bytes(source.read_bytes().replace(info + struct.pack("<I", 0), info + struct.pack("<I", 999)))
    ws.refuses("convert", source, source, "--overwrite", "--set", "general.name=x", naming=("novel", "--partial"))
    ws.run("convert", source, "out.gguf", "--partial")
    equal({"known", "novel"} & {*gguf_contents("out.gguf")}, {"known"}, "tensors")


def safety_hiding_a_source(ws):
    state = {"a": randn(4), "b": randn(4)}
    model = save_shards([{key: value} for key, value in state.items()], {"a": 0, "b": 1})
    ws.refuses("convert", model, f"{model}/model.safetensors", naming=("index.json",))
    Path("old").mkdir()
    torch.save(state, "old/pytorch_model.bin")
    ws.refuses("convert", "old", "old/model.safetensors", "--dtype", "f16", naming=("pytorch_model.bin",))
    ws.run("convert", "old", "old/model.safetensors")
    same(load("old/model.safetensors"), state)


def safety_reports(ws):
    first, second = save({"w": randn(4)}, "a.safetensors"), save({"w": randn(4)}, "b.safetensors")
    shutil.copy(second, "blob")
    Path("config.json").write_text("{}")
    for name in (second, "blob", "config.json", "model.safetensors"):
        ws.refuses("audit", first, "--report", name, naming=(name,))
        ws.refuses("diff", first, first, "--report", name, naming=(name,))
    for _ in range(2):
        ws.run("audit", first, "--report", "report")


def safety_folder_access(ws):
    """The folder keeps who may use it, and new files get what they would if they were created in it."""
    entries = [(1, 7, -1), (2, 5, 4242), (4, 7, -1), (16, 7, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    group = 4243 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    Path("out/notes").mkdir(parents=True)
    for folder in ("out", "out/notes"):
        os.chown(folder, -1, group)
        os.setxattr(folder, "system.posix_acl_access", acl)
        os.setxattr(folder, "system.posix_acl_default", acl)
        os.chmod(folder, 0o2770)
    Path("out/probe").touch()

    def access(path):
        info = os.stat(path)
        lists = {name: os.getxattr(path, name) for name in os.listxattr(path) if "acl" in name}
        return info.st_gid, stat.S_IMODE(info.st_mode), lists

    before, source = access("out"), save({"w": randn(4)})
    ws.run("convert", source, "out", "--overwrite")
    equal([access("out"), access("out/notes")], [before, before], "the folders' access")
    equal(access("out/model.safetensors"), access("out/probe"), "a new file's access")
    os.chmod("out/model.safetensors", 0o600)
    before = access("out/model.safetensors")
    ws.run("convert", source, "out", "--overwrite")
    equal(access("out/model.safetensors"), before, "a replaced file's access")


def safety_signals(ws):
    command = ["convert", sparse_zeros("in.safetensors", 8), "out.safetensors", "--dtype", "bf16"]
    for number, options in [(signal.SIGTERM, []), (signal.SIGHUP, []), (signal.SIGTERM, ["--resume"])]:
        job = once_reading(ws, *command, *options)
        job.send_signal(number)
        message = job.communicate()[1]
        left = [path.name for path in Path().glob("*out*")]
        equal((job.returncode, len(left)), (2, len(options)), "the status, and what is left")
        need(all(name in message for name in left), "the folder that stays is not named")


def safety_source_cut_during_a_scan(ws):
    for command in (["audit"], ["diff", sparse_zeros("other.safetensors", 16)]):
        job = once_reading(ws, *command, sparse_zeros("in.safetensors", 16))
        os.truncate("in.safetensors", 10_000)
        need("truncated" in job.communicate()[1], "the cause is not named")
        equal(job.returncode, 2, f"the status of {command[0]}")


if __name__ == "__main__":
    sys.exit(main(globals()))
