"""Hold ssh:// paths against local ones, under with_server.sh: check_ssh.py WSCOPE [GLOB...]."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import torch
from harness import equal, files, llama, load, main, need, recipe, same, save
from torch import randn

WIRE = Path(os.environ["WSCOPE_TEST_WIRE"])


def there(path):
    return f"ssh://cluster{Path(path).absolute()}"


def bytes_on_wire(step):
    WIRE.write_text("")
    step()
    return sum(map(int, WIRE.read_text().split()))


def large(path="large.safetensors", megabytes=100):
    return save({f"w{i}": randn(1250, 1000) for i in range(megabytes // 5)}, path)


def cluster_gives_the_local_json(ws):
    shutil.copytree(llama(), "run/step-1")
    save({key: 1.01 * value for key, value in load("run/step-1").items()}, "tuned.safetensors")
    shutil.copytree("run/step-1", "run/step-2")
    shutil.copy("tuned.safetensors", "run/step-2/model.safetensors")
    one, two, run = (Path(name).absolute() for name in ("run/step-1", "run/step-2", "run"))
    for command in (
        ["list", one, "--sha256"],
        ["stats", one],
        ["audit", one],
        ["diff", one, two, "--parts"],
        ["spectrum", two, "--minus", one],
        ["timeline", run],
        ["merge", one, two, "--method", "task", "--base", one, "--out", Path("out").absolute(), "--dry-run"],
        ["extract-lora", one, two, Path("adapter").absolute(), "--rank", 2, "--overwrite"],
        ["convert", one, Path("out").absolute(), "--like", two, "--dtype", "float16", "--dry-run"],
    ):
        local = ws.run(*command, "--json", status=(0, 1))
        remote = ws.run(
            *(there(w) if isinstance(w, Path) else w for w in command), "--json", status=(local.returncode,)
        )
        got, want = (json.loads(result.stdout) | {"free_bytes": 0} for result in (remote, local))
        equal(got, want, command[0])


def cluster_keeps_the_weights_there(ws):
    source = there(large())
    for command in (["stats", source, "--json"], ["audit", source], ["convert", source, there("out.pt")]):
        moved = bytes_on_wire(lambda command=command: ws.run(*command))
        print(f"  {command[0]} of 100 MB: {moved} bytes on the wire")
        need(0 < moved < 1e6, f"{command[0]} moved {moved} bytes")
    same(load("out.pt"), load("large.safetensors"))


def cluster_exports_between_machines(ws):
    model = llama()
    ws.run("convert", model, "local", "--dtype", "bfloat16", "--format", "pytorch")
    for name, source, output in (("down", there(model), "down"), ("up", model, there("up"))):
        said = ws.run("convert", source, output, "--dtype", "bfloat16", "--format", "pytorch", "--verify").stderr
        need("the link" in said, f"{name} does not say what it moves")
        for file in Path("local").iterdir():
            need(Path(name, file.name).read_bytes() == file.read_bytes(), f"{name}/{file.name} differs")
    need("already exists" in ws.run("convert", model, there("up"), status=(2,)).stderr, "replaced unasked")
    ws.run("diff", there(model), model)
    ws.run("diff", there(save({"w": randn(2)}, "lone.pt")), "lone.pt")


def cluster_takes_a_local_recipe_and_gives_a_local_report(ws):
    source = there(save({"a": randn(4)}))
    ws.run("convert", source, there("out.safetensors"), *recipe({"op": "rename", "from": "a", "to": "b"}))
    equal(list(load("out.safetensors")), ["b"], "keys")
    ws.run("audit", source, "--report", "report.html")
    need("<html" in Path("report.html").read_text(), "no report here")


def cluster_paths_never_meet_a_shell(ws):
    name = "a b;$(touch made) 'c' %41 é.safetensors"
    save({"w": randn(2)}, name)
    home = Path(os.environ["WSCOPE_TEST_HOME"])
    shutil.copy(name, home / "near.safetensors")
    for path in (
        there(name),
        f"cluster:{Path(name).absolute()}",
        "cluster:near.safetensors",
        "ssh://cluster/~/near.safetensors",
    ):
        equal(ws.json("list", path)["tensors"][0]["key"], "w", path)
    need(not (home / "made").exists(), "the shell saw the path")
    for host in ("-oProxyCommand=true", "a;b", "user:secret@cluster"):
        said = ws.run("list", f"ssh://{host}/x", status=(2,)).stderr
        need("no usable name" in said and "secret" not in said, said)
    need("ssh://cluster/absent" in ws.run("list", "ssh://cluster/absent", status=(2,)).stderr, "the host is not named")


def cluster_says_what_is_wrong_with_the_other_end(ws):
    source = there(save({"w": randn(2)}))
    for command, words in (
        ("/absent/wscope", "wscope was not found there"),
        ("echo wscope-serve 99; sleep 1; true", "another version"),
        (r"printf 'wscope-serve 1\n\001\000\000\000\377aaaaaaa'; sleep 1; true", "makes no sense"),
    ):
        said = ws.run("list", source, status=(2,), env=os.environ | {"WSCOPE_REMOTE_COMMAND": command}).stderr
        need(words in said, said)
    ws.run("list", source, env=os.environ | {"WSCOPE_REMOTE_COMMAND": f"echo Welcome; {ws.path}"})


def cluster_resumes_after_a_cut(ws):
    source = large()
    WIRE.with_suffix(".cut").write_text("60000000")
    need("the link dropped" in ws.run("convert", source, there("out.pt"), status=(2,)).stderr, "no word of the link")
    need(not Path("out.pt").exists(), "half an export was published")
    time.sleep(0.5)
    ws.run("convert", source, there("out.pt"), "--resume")
    same(load("out.pt"), load(source))


def cluster_cancels_and_leaves_nothing(ws):
    source = save({"w": torch.zeros(1).expand(1 << 20, 1 << 11)}, "wide.pt")
    before = files()
    job = subprocess.Popen(
        [ws.path, "convert", there(source), there("out.pt"), "--dtype", "float8_e4m3fn"], stderr=subprocess.PIPE
    )
    while job.poll() is None and len(list(Path().iterdir())) == len(before):
        time.sleep(0.01)
    job.send_signal(signal.SIGINT)
    need(b"cancelled" in job.communicate()[1] and job.returncode == 2, "it was not cancelled")
    equal(list(files()), list(before), "files")


if __name__ == "__main__":
    sys.exit(main(globals()))
