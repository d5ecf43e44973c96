"""Hold merges against PyTorch and mergekit, and extracted adapters against PEFT."""

import copy
import functools
import sys
from unittest import mock

import peft
import torch
import transformers
from harness import equal, files, llama, load, main, need, recipe, same, save
from torch import randn


def variants(count, dtype):
    base = {"a.weight": randn(700, 131), "a.bias": randn(70)}
    models = [{key: (value + 0.1 * randn(value.shape)).to(dtype) for key, value in base.items()} for _ in range(count)]
    base = {key: value.to(dtype) for key, value in base.items()}
    save(base, "base.safetensors")
    return base, models, [save(model, f"{i}.pt" if i % 2 else f"{i}.safetensors") for i, model in enumerate(models)]


def merged(ws, *arguments):
    ws.run("merge", *arguments, "--out", "out.safetensors", "--overwrite")
    return {key: value.clone() for key, value in load("out.safetensors").items()}


def merge_mean_is_rounded_once(ws):
    """Also where the output is wider than the inputs."""
    for dtype in (torch.bfloat16, torch.float32):
        _, models, paths = variants(3, dtype)
        want = {
            key: (models[0][key].double() + 2 * models[1][key].double() + 4 * models[2][key].double()) / 7
            for key in models[0]
        }
        same(merged(ws, *paths, "--weights", "1,2,4"), {key: value.to(dtype) for key, value in want.items()})
        for out in (torch.float16, torch.float32, torch.float64):
            same(merged(ws, *paths, "--weights", "1,2,4", "--dtype", out), {k: v.to(out) for k, v in want.items()})


def merge_takes_the_rest_from_the_last(ws):
    """Counters, moments and infinities stay, and a result that overflows is refused."""
    for i in (1, 2):
        state = {0: {"step": torch.tensor(float(i)), "exp_avg": randn(2), "exp_avg_sq": randn(2).square()}}
        optimizer = {"state": state, "param_groups": [{"lr": 0.1, "params": [0]}]}
        model = {"w": torch.tensor([2.0 * i, -torch.inf]), "count": torch.tensor(i)}
        save({"model": model, "optimizer": optimizer}, f"{i}.pt")
    ws.run("merge", "2.pt", "--base", "1.pt", "--method", "task", "--weights", "3", "--out", "out.pt")
    same(load("out.pt"), {"model": model | {"w": torch.tensor([8, -torch.inf])}, "optimizer": optimizer})
    paths = [save({"w": torch.tensor([value]).half()}, f"{value}.safetensors") for value in (1.0, 60000.0)]
    ws.refuses("merge", *paths, "--weights=-1,2", "--out", "big.pt", naming=("w", "float16"))


def merge_refuses_what_does_not_fit(ws):
    _, models, paths = variants(2, torch.float32)
    for odd in ({"a.weight": models[0]["a.weight"]}, models[0] | {"a.bias": randn(71)}):
        save(odd, "odd.pt")
        for order in ([*paths, "odd.pt"], ["odd.pt", *paths]):
            ws.refuses("merge", *order, "--out", "out.pt", naming=("a.bias", "odd.pt"))
        equal(list(merged(ws, *paths, "odd.pt", "--drop", "a.bias")), ["a.weight"], "keys")
    for options, word in (
        ("--weights=1", "weight"),
        ("--weights=1,-1", "sum"),
        ("--method=ties", "base"),
        ("--density=0.5", "ties"),
    ):
        ws.refuses("merge", *paths, options, "--out", "out.pt", naming=(word,))


def merge_in_parts_gives_the_same_bytes(ws):
    _, _, paths = variants(2, torch.bfloat16)
    command = ("merge", *paths, "--method", "slerp", "--out")
    ws.run(*command, "whole", "--threads", 1)
    for options in (("--part", "1/2"), ("--part", "2/2"), ("--finish",)):
        ws.run(*command, "parts", *options)
    equal(list(files("parts").values()), list(files("whole").values()), "bytes")


# mergekit leaves it to an unstable sort which of several equal changes it keeps at the cut. We keep the earliest.
@mock.patch("torch.argsort", functools.partial(torch.argsort, stable=True))
def merge_agrees_with_mergekit(ws):
    """TIES with and without trimming and normalizing, task vectors and slerp. bfloat16 has many changes of one size."""
    from mergekit.merge_methods import merge_state_dicts

    for dtype in (torch.float32, torch.bfloat16):
        base, models, paths = variants(3, dtype)
        wide = [{key: value.float() for key, value in model.items()} for model in (base, *models)]
        weights = [1.0, 0.5, -0.25]
        common = (*paths, "--base", "base.safetensors", "--weights=1,0.5,-0.25", "--dtype", "float32")
        for density, normalize in ((1.0, True), (0.3, True), (0.55, False)):
            parameters = {"weight": weights, "density": density, "normalize": normalize}
            got = merged(ws, *common, "--method", "ties", "--density", density, *["--no-normalize"] * (not normalize))
            torch.testing.assert_close(got, merge_state_dicts(wide, "ties", base=0, parameters=parameters))
        want = merge_state_dicts(wide, "task_arithmetic", base=0, parameters={"weight": weights})
        torch.testing.assert_close(merged(ws, *common, "--method", "task"), want)
        want = merge_state_dicts(wide[1:3], "slerp", base=0, parameters={"t": 0.25})
        torch.testing.assert_close(merged(ws, *paths[:2], "--method=slerp", "--weights=3,1", "--dtype=float32"), want)


def extract_lora_gives_the_tuned_logits(ws):
    """Changes of low rank are kept whole, and norms, biases and a tied embedding go along: in PEFT, and merged back."""
    tied = transformers.AutoConfig.from_pretrained(llama(), local_files_only=True, tie_word_embeddings=True)
    gpt2 = transformers.GPT2Config(n_layer=2, n_head=2, n_embd=32, vocab_size=50, bos_token_id=0, eos_token_id=0)
    tokens = torch.arange(9)[None]
    for i, config in enumerate((tied, gpt2)):
        base = transformers.AutoModelForCausalLM.from_config(config).eval()
        base.save_pretrained(f"base{i}")
        tuned = copy.deepcopy(base)
        for value in tuned.parameters():
            value.data += 0.02 * (
                randn(len(value), 2) @ randn(2, value.shape[1]) if value.dim() == 2 else randn(len(value))
            )
        tuned.save_pretrained(f"tuned{i}")
        rows = ws.json("extract-lora", f"base{i}", f"tuned{i}", f"adapter{i}", "--rank", 3)["tensors"]
        need(all(row["kept"] > 0.9999 for row in rows) and len(rows) == len(load(f"tuned{i}")), "not all is kept")
        ws.run("convert", f"base{i}", f"back{i}", *recipe({"op": "merge_lora", "path": f"adapter{i}"}))
        back = type(base).from_pretrained(f"back{i}", local_files_only=True)
        for got in (back, peft.PeftModel.from_pretrained(base, f"adapter{i}", local_files_only=True)):
            torch.testing.assert_close(got(tokens).logits, tuned(tokens).logits, atol=1e-4, rtol=1e-4)


def extract_lora_says_what_it_keeps(ws):
    base = {"fc.weight": randn(40, 30), "gain": randn(3)}
    tuned = {key: value + randn(value.shape) for key, value in base.items()}
    paths = save({"state_dict": base}, "base.pt"), save(tuned, "tuned.safetensors")
    matrix, gain = ws.json("extract-lora", *paths, "adapter", "--rank", 5)["tensors"]
    energy = torch.linalg.svdvals(tuned["fc.weight"] - base["fc.weight"]).square()
    need(abs(matrix["kept"] - energy[:5].sum() / energy.sum()) < 1e-4, f"kept: {matrix['kept']}")
    equal((gain["key"], gain["as"]), ("gain", "left_out"), "a parameter of the model itself")
    ws.refuses("extract-lora", *paths, "adapter", "--rank", 5, naming=("--overwrite",))
    ws.refuses("extract-lora", paths[0], paths[0], "none", "--rank", 5, naming=("no linear layer",))


if __name__ == "__main__":
    sys.exit(main(globals()))
