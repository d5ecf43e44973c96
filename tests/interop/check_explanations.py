"""Hold the alignment, explanations and timeline against files whose history is known."""

import json
import os
import shutil
import sys
from pathlib import Path

import gguf
import torch
import transformers
from harness import CORPUS, Q8_0, UP, edit_json, equal, llama, load, main, near, need, save, save_gguf
from safetensors.torch import save_file
from torch import nan, randn, tensor


def to_gguf_name(key):
    names = {"model.embed_tokens": "token_embd", "model.norm": "output_norm", "lm_head": "output"}
    return gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 4).get_name(key, (".weight", ".bias")) or names[key]


def diff_judges_gguf_against_its_source(ws):
    """Names align, Q and K are found permuted, and the error is that of Q8_0, until one tensor is spoilt."""
    arrays = {}
    for key, value in load(llama()).items():
        if "q_proj" in key or "k_proj" in key:
            value = value.reshape(-1, 2, 8, *value.shape[1:]).swapaxes(1, 2).reshape(value.shape)
        arrays[to_gguf_name(key)] = gguf.quantize(value.numpy(), Q8_0) if value.dim() == 2 else value.numpy()
    result = ws.json("diff", "model", save_gguf(arrays), status=(1,))
    rows = {row["right"]: row for row in result["tensors"]}
    equal({row["status"] for row in rows.values()}, {"identical", "changed"}, "statuses")
    for key in ("blk.1.attn_q.weight", "blk.3.attn_k.weight"):
        need("permuted within heads of 16" in rows[key]["explanation"], rows[key]["explanation"])
        need(rows[key]["rel_l2"] > 1 > 0.01 > rows[key]["realigned"]["rel_l2"], f"{key}: figures")
    need("in line with" in rows["blk.0.ffn_up.weight"]["explanation"], "no verdict on the quantization")
    need("That is in line with the quantization." in result["summary"], result["summary"])
    key = "blk.2.ffn_up.weight"
    arrays[key] = gguf.quantize(1.1 * gguf.dequantize(arrays[key], Q8_0), Q8_0)
    summary = ws.json("diff", "model", save_gguf(arrays), status=(1,))["summary"]
    need(f"Quantization does not explain the error in {key}." in summary, summary)


def diff_knows_the_ways_of_llamas_relatives(ws):
    """Gemma's norms, Phi-3's fused MLP and Mixtral's router."""
    norm, fused, router = randn(8).bfloat16(), randn(6, 8), randn(2, 8)
    left = {"input_layernorm": norm, "mlp.gate_up_proj": fused, "block_sparse_moe.gate": router}
    right = {"attn_norm": norm.float() + 1, "ffn_up": fused, "ffn_gate_inp": router}
    left = save({f"model.layers.0.{key}.weight": value for key, value in left.items()})
    right = save_gguf({f"blk.0.{key}.weight": value.numpy() for key, value in right.items()})
    for sides in ((left, right), (right, left)):
        rows = ws.json("diff", *sides, status=(1,))["tensors"]
        equal(sorted(row["status"] for row in rows), ["changed", "identical", "identical"], "statuses")
        need(any("1 + the other" in row.get("explanation", "") for row in rows), "the norm is not explained")
    row = ws.diff({"norm": norm}, {"norm": 2 * norm + 1}, exits=1, norm="changed")["norm"]
    equal(row.get("explanation"), None, "the story of an unrelated norm")


def diff_says_why(ws):
    """A transpose, permuted rows and added rows are each named; an unrelated tensor gets no story."""
    w = randn(48, 48)
    right = {"t": w.T.contiguous(), "p": w[torch.randperm(48)], "r": torch.cat([w, randn(3, 48)]), "x": randn(48, 48)}
    rows = ws.diff({k: w.clone() for k in right}, right, exits=1, t="changed", p="changed", r="shape", x="changed")
    for key, words in {"t": "transpose", "p": "permuted", "r": "3 rows added"}.items():
        need(words in rows[key].get("explanation", ""), f"{key}: {rows[key]}")
    equal((rows["r"]["realigned"]["changed"], rows["x"].get("explanation")), (0, None), "common rows; unrelated")


def diff_aligns_roots_and_subtrees(ws):
    """ZeRO's master weights align with their export, and two subtrees of one checkpoint compare."""
    source = CORPUS / "zero-stage2-bf16" / "checkpoint"
    ws.run("convert", source, "out", "--preset", "inference")
    rows = ws.json("diff", source, "out", "--drop", "optimizer", status=(1,))["tensors"]
    equal({row["status"] for row in rows if row["right"]}, {"identical"}, "statuses of the export's tensors")
    equal([row["left"] for row in rows if row["right"] == "up.weight"], ["master.up.weight"], "match")
    rows = ws.json("diff", source, source, "--left-root", "master", "--right-root", "model", status=(1,))["tensors"]
    equal({row["status"] for row in rows if row["left"]}, {"cast"}, "statuses of the master weights")


def diff_aligns_a_multimodal_models_two_namings(ws):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text, vision = transformers.LlamaConfig(vocab_size=20, **sizes), transformers.CLIPVisionConfig(**sizes)
    model = transformers.LlavaForConditionalGeneration(transformers.LlavaConfig(vision_config=vision, text_config=text))
    model.save_pretrained("saved")
    need(load("saved").keys() != model.state_dict().keys(), "transformers now has one naming")
    rows = ws.json("diff", "saved", save(model.state_dict(), "state.pt"))["tensors"]
    equal({row["status"] for row in rows}, {"identical"}, "statuses")


def timeline_keeps_two_models_apart(ws):
    Path("run").mkdir()
    for name in "GD":
        frozen = randn(5)
        for step in (1, 2):
            save({"frozen": frozen, "w": randn(5)}, f"run/{name}_{step}.pt")
    result = ws.json("timeline", "run")
    equal(result["never_changed"], ["frozen"], "what never changed")
    need("several series" in result["summary"], result["summary"])


def diff_sums_up(ws):
    """The sentence names the few modules that changed, and the config's change is listed."""
    shutil.copytree(llama(), "tuned")
    state = {k: v + 0.01 if k.endswith(("q_proj.weight", "v_proj.weight")) else v for k, v in load("model").items()}
    save_file(state, "tuned/model.safetensors")
    edit_json("tuned/config.json", rms_norm_eps=0.5)
    result = ws.json("diff", "model", "tuned", "--report", "report.html", status=(1,))
    sentence = f"8 of {len(state)} tensors changed, all in self_attn.q_proj and v_proj"
    need(sentence in result["summary"] and sentence in Path("report.html").read_text(), result["summary"])
    equal(result["values"][-1], {"key": "config.rms_norm_eps", "left": 1e-6, "right": 0.5}, "changed value")


def timeline_follows_a_run(ws):
    """Steps are in order with float64's figures; the first bad one and the frozen tensor are named, cached or not."""
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
    Path("run").mkdir()
    frozen, weights = randn(9), {step: randn(99) for step in (9, 10, 200, 1000)}
    weights[200][3] = weights[1000][3] = nan
    for step, weight in weights.items():
        save({"frozen": frozen, "w": weight}, f"run/step-{step}.pt")
    first = ws.json("timeline", "run")
    equal([step["step"] for step in first["checkpoints"]], list(weights), "steps")
    equal((first["first_error"], first["never_changed"]), (first["checkpoints"][2]["label"], ["frozen"]), "verdicts")
    near(first["tensors"][1]["steps"][1]["rel_l2"], ((weights[10] - weights[9]).norm() / weights[9].norm()).item(), "w")
    equal(ws.json("timeline", "run"), first, "result from the cache")
    for entry in Path("cache").rglob("*.scan"):
        entry.write_bytes(entry.read_bytes()[:-9] + b"\x55" * 9)
    equal(ws.json("timeline", "run"), first, "result past a damaged cache")
    save({"frozen": frozen, "w": weights[9]}, "run/step-200.pt")
    equal(ws.json("timeline", "run")["first_error"], first["checkpoints"][3]["label"], "after a change")


def audit_notes_and_warnings(ws):
    """Each remaining check finds its own fault, and says where."""

    def checks(path):
        return {found["check"]: found for found in ws.json("audit", path, status=(0, 1))["findings"]}

    embedding = (randn(101, 64) / 50).index_fill(0, tensor([7, 99]), 1e-20)
    found = checks(llama(**{UP: randn(96, 64).bfloat16().float(), "model.embed_tokens.weight": embedding}))
    equal((found["halvable"]["keys"], found["untrained-rows"]["element"]), ([UP], 7 * 64), "notes")
    edit_json("model/config.json", num_hidden_layers=6)
    equal(checks("model")["missing-layers"]["keys"], ["model.layers.4", "model.layers.5"], "missing layers")
    adapter = {"module.q.lora_A.weight": randn(2, 9) * 1e6, "module.q.lora_B.weight": torch.zeros(9, 2)}
    equal({*checks(save(adapter))}, {"untrained-adapter", "wrapper-prefix", "float16-overflow"}, "adapter")
    equal({*checks(save({"w": randn(2), "hook": os.system}, "in.pt"))}, {"dangerous-pickle"}, "pickle")
    shutil.copytree(CORPUS / "zero-stage2-bf16" / "checkpoint", "zero", copy_function=shutil.copyfile)
    need("master-mismatch" not in checks("zero"), "a healthy run has a master mismatch")
    step = {"op": "scale", "keys": ["model.up.weight"], "factor": 1.05}
    Path("r.json").write_text(json.dumps({"format": "weightscope-recipe", "version": 1, "steps": [step]}))
    ws.run("convert", "zero", "drifted.pt", "--recipe", "r.json")
    equal(checks("drifted.pt")["master-mismatch"]["keys"], ["model.up.weight", "master.up.weight"], "mismatch")


def audit_keeps_text_as_text(ws):
    """A key that is markup or a terminal escape reaches neither the report nor the terminal as such."""
    run = ws.run("audit", save({"<script>\x1b[2J": tensor([nan, 1])}), "--report", "r.html", status=(1,))
    need("<script" not in Path("r.html").read_text() and "script" in Path("r.html").read_text(), "markup got through")
    need("\x1b" not in run.stdout + ws.run("stats", "in.safetensors").stdout, "an escape got through")


if __name__ == "__main__":
    sys.exit(main(globals()))
