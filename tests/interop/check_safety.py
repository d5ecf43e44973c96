"""Kill, starve and undercut exports: no wrong number, and no lost or half-written file."""

import contextlib
import hashlib
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import equal, files, load, main, need, same, save, save_shards
from torch import randn


def big_state(tensors=12):
    return {f"layers.{i}.weight": randn(1500, 1500) for i in range(tensors)}


def digests(path):
    found = [Path(path)] if Path(path).is_file() else sorted(Path(path).iterdir())
    return {file.name: hashlib.sha1(file.read_bytes()).digest() for file in found if file.is_file()}


def start(ws, *args):
    return subprocess.Popen([str(word) for word in (ws.path, *args)], stderr=subprocess.PIPE, text=True)


def stop_while_writing(process):
    """Returns once the export is stopped with its files staged."""
    while process.poll() is None and not [*Path().glob(".*.wscope-partial/*/files/*")]:
        pass
    process.send_signal(signal.SIGSTOP)
    need(process.poll() is None, "the export ended before it could be stopped")


def safety_kills(ws):
    """After a kill at each of 50 seeded moments the output is the old one or the new one, and a resume ends it."""
    source, rng = save(big_state(6)), random.Random(1)
    before = digests(source)
    for out, options in [("out", ["--max-shard-size", "10MB"]), ("out.pt", [])]:
        old, new = (["convert", source, out, "--overwrite", "--dtype", dtype, *options] for dtype in ("f16", "bf16"))
        began = time.perf_counter()
        ws.run(*new)
        seconds, finished = time.perf_counter() - began, digests(out)
        for _ in range(25):
            ws.run(*old)
            older, process = digests(out), start(ws, *new)
            time.sleep(rng.uniform(0, 1.1 * seconds))
            process.kill()
            process.wait()
            need(digests(out) in (older, finished), f"a kill left {out} half written")
            ws.run(*new, "--resume")
            need(digests(out) == finished and not [*Path().glob(".*")], f"resuming {out} gave other files")
    need(digests(source) == before, "the source changed")


def safety_resume_skips_finished_work(ws):
    """A resume does not write again what the journal vouches for, and --verify catches a byte that rotted since."""
    command = ["convert", save(big_state(4)), "out.safetensors"]
    ws.run(*command, "--part", "1/2")
    [staged] = Path().glob(".*.wscope-partial/*/files/*")
    with staged.open("r+b") as file:
        file.seek(100_000)
        file.write(b"rot!")
    need("did not read back" in ws.run(*command, "--resume", "--verify", status=(2,)).stderr, "the rot went unseen")
    need(not Path("out.safetensors").exists(), "a damaged output was published")


def safety_cancel_leaves_nothing(ws):
    """Ctrl-C gives status 2 and removes the staging place and the folders made for it."""
    process = start(ws, "convert", save(big_state(40)), "out", "--dtype", "float64", "--threads", 1)
    stop_while_writing(process)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    equal((process.wait(), [*map(str, Path().iterdir())]), (2, ["in.safetensors"]), "status and files")


def safety_source_changes(ws):
    """A source that is truncated, rewritten, replaced or deleted meanwhile stops the export and names the file."""
    state = big_state()
    changes = [
        lambda: os.truncate("in.safetensors", 1_000_000),
        lambda: Path("in.safetensors").open("r+b").write(Path("in.safetensors").read_bytes()[:-4] + b"1234"),
        lambda: os.replace(save(state, "other.safetensors"), "in.safetensors"),
        lambda: os.unlink("in.safetensors"),
    ]
    older = digests(save({"old": randn(2)}, "out.pt"))
    for change in changes:
        process = start(ws, "convert", save(state), "out.pt", "--dtype", "float64", "--overwrite", "--threads", 1)
        stop_while_writing(process)
        change()
        process.send_signal(signal.SIGCONT)
        need("in.safetensors" in process.communicate()[1] and process.returncode == 2, "the change went unseen")
        need(digests("out.pt") == older and not [*Path().glob(".*")], "something was left or lost")


def safety_write_failure(ws):
    """A write that the system refuses gives status 2, and leaves the older output."""
    source, _ = save(big_state(2)), save({"old": randn(2)}, "out.safetensors")
    before = files()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    run = ws.run("convert", source, "out.safetensors", "--overwrite", status=(2,), preexec_fn=limit)
    need("space" in run.stderr and files() == before, run.stderr)


def safety_full_disk(ws):
    """On a small file system, too little room is seen first, and room that vanishes midway loses nothing."""
    source = Path(save(big_state())).resolve()
    Path("disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=150m", "none", "disk"], capture_output=True).returncode:
        print("safety_full_disk: not run, as this user cannot mount a tmpfs")
        return
    try:
        with contextlib.chdir("disk"):
            older = digests(save({"old": randn(2)}, "out.pt"))
            ws.refuses("convert", source, "out.pt", "--overwrite", "--dtype", "float64", naming=("needs", "free"))
            process = start(ws, "convert", source, "out.pt", "--overwrite", "--threads", 1)
            stop_while_writing(process)
            with contextlib.suppress(OSError):
                Path("filler").write_bytes(bytes(150 << 20))
            process.send_signal(signal.SIGCONT)
            need("space" in process.communicate()[1] and process.returncode == 2, "the full disk went unseen")
            need(digests("out.pt") == older and not [*Path().glob(".*")], "something was left or lost")
    finally:
        subprocess.run(["umount", "disk"], check=True)


def safety_replacing_a_folder(ws):
    """Replacing removes stale shards, keeps strangers, and writes through no link, from outside or inside it."""
    state = {"w": randn(9)}
    source, blob = Path(save(state)).resolve(), Path("blob").resolve()
    blob.write_text("shared")
    for folder, inside in [("a", False), ("b", True)]:
        save_shards([{"x": randn(2)}, {"y": randn(2)}], {"x": 0, "y": 1}, folder)
        Path(folder, "notes").mkdir()
        Path(folder, "notes", "todo.txt").write_text("mine")
        Path(folder, "model.safetensors").symlink_to(blob)
        with contextlib.chdir(folder if inside else "."):
            ws.run("convert", source, "." if inside else folder, "--overwrite")
        names = sorted(str(path.relative_to(folder)) for path in files(folder))
        equal((names, blob.read_text()), (["model.safetensors", "notes", "notes/todo.txt"], "shared"), "files")
        same(load(folder), state)
    ws.run("convert", "a", "a", "--overwrite", "--dtype", "float16")
    same(load("a"), {"w": state["w"].half()})


def cluster_parts(ws):
    """Shares run in any order, at once or again, give a single run's bytes; a missing one is named."""
    source = save(big_state(5) | {"tiny": randn(3), "none": randn(0)}, "in.pt")
    for out, options in [("out.pt", []), ("out.npz", []), ("out", ["--max-shard-size", "12MB", "--dtype", "bf16"])]:
        command = ["convert", source, out, *options]
        ws.run("convert", source, f"single/{out}", *options)
        equal([p.wait() for p in [start(ws, *command, "--part", f"{k}/4") for k in (4, 1, 3)]], [0] * 3, "statuses")
        need("2/4" in ws.run(*command, "--finish", status=(2,)).stderr, "the missing part was not named")
        need(not Path(out).exists(), "it was published unfinished")
        for share in ("2/4", "2/4"):
            ws.run(*command, "--part", share)
        need("other options" in ws.run(*command, "--drop", "tiny", "--finish", status=(2,)).stderr, "plans were mixed")
        ws.run(*command, "--finish", "--verify")
        need(digests(out) == digests(f"single/{out}"), f"{out} differs from a single run's")
    equal([*Path().glob(".*")], [], "leftovers")


if __name__ == "__main__":
    sys.exit(main(globals()))
