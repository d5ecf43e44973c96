"""Training goes on from what we wrote as it would have from the source, and the user is told when it cannot."""

import sys
from pathlib import Path

import accelerate
import numpy as np
import torch
import torch.distributed.checkpoint as dcp
import transformers
from harness import equal, llama, load, main, need, recipe, same, save, training_run
from torch import randn
from torch.optim import lr_scheduler


def convert_keeps_a_schedulers_milestones(ws):
    def scheduler():
        optimizer = training_run()[1]
        parts = [lr_scheduler.LinearLR(optimizer, total_iters=3), lr_scheduler.MultiStepLR(optimizer, [1, 3])]
        return lr_scheduler.SequentialLR(optimizer, parts, [3])

    original, resumed = scheduler(), scheduler()
    ws.run("convert", save({"w": randn(1), "scheduler": original.state_dict()}, "in.pt"), "out.pt")
    resumed.load_state_dict(load("out.pt")["scheduler"])
    for _ in range(8):
        original.step()
        resumed.step()
        equal(resumed.get_last_lr(), original.get_last_lr(), "learning rate")


def convert_gives_a_folder_that_a_trainer_resumes(ws):
    data = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(0, 100, (8, 6))]
    base = llama()

    def train(folder, checkpoint=None):
        model = transformers.LlamaForCausalLM.from_pretrained(base, local_files_only=True)
        settings = {"max_steps": 3, "save_steps": 1, "learning_rate": 0.01, "per_device_train_batch_size": 2}
        arguments = transformers.TrainingArguments(folder, use_cpu=True, report_to=[], disable_tqdm=True, **settings)
        trainer = transformers.Trainer(model, arguments, train_dataset=data)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train(checkpoint)
        return model.state_dict()

    want = train("run")
    # A setting that AdamW no longer reads, so that optimizer.pt is written anew and training stays the same.
    ws.run("convert", "run/checkpoint-1", "edited", "--set", "optimizer.param_groups.0.initial_lr=0.5")
    equal(load("edited/optimizer.pt")["param_groups"][0]["initial_lr"], 0.5, "the edited setting")
    same(train("resumed", "edited"), want)


def convert_keeps_what_dcp_saved_whole(ws):
    """PyTorch asks for a tuple or an array as one entry, whether we copy it or write it anew."""

    def state(number):
        random = np.random.RandomState(number).get_state()
        pair = (torch.full((2,), number + 0.5), number)
        return {"w": torch.full((3,), float(number)), "random": random, "pair": pair, "array": np.arange(3) + number}

    want, got = state(1), state(2)
    dcp.save(want, checkpoint_id="in")
    ws.run("convert", "in", "out", "--format", "dcp", "--verify", "--set", "pair.1=7")
    dcp.load(got, checkpoint_id="out")
    equal((got["pair"][0].tolist(), got["pair"][1]), ([1.5, 1.5], 7), "the edited tuple")
    equal((type(got["array"]), got["array"].tolist()), (np.ndarray, [1, 2, 3]), "the array")
    equal(got["random"][1].tolist(), want["random"][1].tolist(), "the random state")

    ws.run("convert", save({"pair": want["pair"]}, "in.pt"), "from_file", "--format", "dcp")
    got = {"pair": (torch.zeros(2), 0)}
    dcp.load(got, checkpoint_id="from_file")
    equal(got["pair"][1], 1, "the tuple of a .pt file")


def convert_keeps_a_whole_dcp_entry_under_a_new_name(ws):
    def state(number):
        odd = {"seen": {number}, "size": torch.Size([number]), "best": np.float64(number)}
        return {"w": torch.full((3,), float(number)), "random": np.random.RandomState(number).get_state()} | odd

    want, got = state(1) | {"counts": np.arange(3.0)}, state(2) | {"sums": np.zeros(3)}
    dcp.save({"app": want, "other": randn(2)}, checkpoint_id="in")
    remarks = ws.run("convert", "in", "out", "--format", "dcp", "--root", "app", "--rename", "counts=>sums").stderr
    need("become tensors" not in remarks, remarks)
    dcp.load(got, checkpoint_id="out")
    equal(repr(got["random"]), repr(want["random"]), "the random state")
    equal(repr(got["sums"]), repr(want["counts"]), "the renamed array")
    for key in ("seen", "size", "best"):
        equal(repr(got[key]), repr(want[key]), key)

    for out in (["cast", "--format", "dcp", "--dtype", "float32"], ["out.pt"]):
        remarks = ws.run("convert", "in", *out, "--drop", "app.random").stderr
        need("become tensors, so load them as such: app.counts." in remarks, remarks)


def convert_keeps_accelerates_further_models(ws):
    def prepared():
        accelerator = accelerate.Accelerator(cpu=True)
        models = [torch.nn.Linear(3, 4), torch.nn.Linear(4, 2)]
        models = accelerator.prepare(*models, *(torch.optim.AdamW(model.parameters()) for model in models))[:2]
        accelerator.register_for_checkpointing(average := torch.nn.Linear(5, 5))
        return accelerator, [*models, average]

    accelerator, saved = prepared()
    saved[1].bias.data[0] = torch.nan
    accelerator.save_state("in")
    ws.flags("in", "model_1.bias", "error")
    steps = recipe({"op": "fill", "key": "model_1.bias", "start": [0], "sizes": [1], "value": "2"})
    ws.run("convert", "in", "out", *steps)
    saved[1].bias.data[0] = 2
    accelerator, loaded = prepared()
    accelerator.load_state("out")
    for got, want in zip(loaded, saved, strict=True):
        same(got.state_dict(), want.state_dict())
    same(ws.convert("in", "--preset", "inference"), saved[0].state_dict())

    accelerator.save_state("pickled", safe_serialization=False)
    rows = ws.json("diff", "out", "pickled", "--keys", "*model_1")["tensors"]
    equal([row["status"] for row in rows], ["identical"] * 2, "the second model in two formats")
    saved[1].bias.data[0] = loaded[1].bias.data[0] = 3
    accelerator.save_state("pickled", safe_serialization=False)
    ws.run("convert", "pickled", "out", "--format", "pytorch", "--overwrite")
    accelerator, loaded = prepared()
    accelerator.load_state("out")
    same(loaded[1].state_dict(), saved[1].state_dict())
    remarks = ws.run("convert", "in", "out", "--overwrite", "--drop", "model_1").stderr
    need("not touch pytorch_model_1.bin" in remarks, remarks)


def convert_preset_takes_off_containers_and_no_submodule(ws):
    layers = torch.nn.Sequential(torch.nn.Linear(2, 2)).state_dict()
    detector = {f"model.{key}": value for key, value in layers.items()}
    same(ws.convert(save({"model": detector}, "a.pt"), "--preset", "inference"), detector)
    same(ws.convert(save({"app": {"model": layers}}, "b.pt"), "--preset", "inference"), layers)
    titan = {"output.weight": randn(2, 2), "train_state": {"step": torch.tensor(3)}}
    equal(list(ws.convert(save(titan, "c.pt"), "--preset", "inference")), ["output.weight"], "keys")


def convert_notes_a_lone_part_of_a_pipeline(ws):
    Path("pipeline/unet").mkdir(parents=True)
    Path("pipeline/model_index.json").write_text("{}")
    Path("pipeline/unet/config.json").write_text('{"_diffusers_version": "0.35.0"}')
    save({"w": randn(1)}, "pipeline/unet/diffusion_pytorch_model.safetensors")
    need("model_index.json" in ws.run("convert", "pipeline/unet", "out").stderr, "no note")


def convert_names_keys_that_become_text(ws):
    remarks = ws.run("convert", save({"w": randn(1), "recall": {0.5: 0.3}}, "in.pt"), "out.pt").stderr
    need("recall" in remarks and "kept as text" in remarks, remarks)


def convert_warns_of_flushed_second_moments(ws):
    source = save(training_run()[0], "in.pt")
    need("second moments" in ws.run("convert", source, "a.pt", "--dtype", "float16").stderr, "no warning")
    need("second moments" not in ws.run("convert", source, "b.pt", "--dtype", "bfloat16").stderr, "a false warning")


def convert_preset_keeps_submodules_of_any_name(ws):
    state = {f"{name}.weight": randn(2, 2) for name in ("encoder", "module", "scheduler")}
    same(ws.convert(save(state, "in.pt"), "--preset", "inference"), state)


def convert_notes_keys_that_the_configured_model_lacks(ws):
    state = {f"backbone.{key}": value for key, value in load(llama()).items()}
    need("missing weights" in ws.run("convert", save(state), "out", "--config-from", "model").stderr, "no note")


def edit_keeps_param_names_beside_params(ws):
    model = torch.nn.Sequential(torch.nn.Linear(7, 5), torch.nn.Linear(5, 3))
    optimizer = torch.optim.AdamW(model.named_parameters())
    model(randn(4, 7)).sum().backward()
    optimizer.step()
    source = save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "in.pt")
    ws.run("convert", source, "out.pt", *recipe({"op": "delete", "keys": ["model.0"]}), "--rename", r"l\.1=>l.fc")
    group = load("out.pt")["optimizer"]["param_groups"][0]
    equal((group["params"], group["param_names"]), ([2, 3], ["fc.weight", "fc.bias"]), "the group")


def edit_refuses_a_shape_that_factored_state_cannot_follow(ws):
    model = torch.nn.Linear(7, 5)
    optimizer = torch.optim.Adafactor(model.named_parameters())
    model(randn(4, 7)).sum().backward()
    optimizer.step()
    source = save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "in.pt")
    steps = recipe({"op": "pad", "key": "model.weight", "axis": 0, "size": 6})
    ws.refuses("convert", source, "out.pt", *steps, naming=("row_var", "cannot follow"))


def audit_spares_a_metric_beside_the_model(ws):
    scores = torch.tensor([0.5, torch.nan])
    equal(ws.audit(save({"model": {"w": randn(2)}, "class_iou": scores}, "a.pt"), "error"), [], "errors")
    ws.flags(save({"model": {"w": randn(2)}, "centres": scores}, "b.pt"), "centres", "error")


if __name__ == "__main__":
    sys.exit(main(globals()))
