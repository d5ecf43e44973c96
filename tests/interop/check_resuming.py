"""Training goes on from what we wrote as it would have from the source, and the user is told when it cannot."""

import sys

import peft
import torch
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


def edit_merges_an_adapters_head_into_a_tied_model(ws):
    config = transformers.GPT2Config(n_layer=1, n_head=2, n_embd=32, vocab_size=50, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained("base")
    cases = [{"target_modules": ["lm_head"]}, {"target_modules": ["c_attn"], "modules_to_save": ["lm_head"]}]
    for i, options in enumerate(cases):
        model = transformers.GPT2LMHeadModel.from_pretrained("base", local_files_only=True)
        model = peft.get_peft_model(model, peft.LoraConfig(r=4, fan_in_fan_out=i == 1, **options)).eval()
        for parameter in filter(lambda p: p.requires_grad, model.parameters()):
            parameter.data.normal_(0, 0.1)
        model.save_pretrained(f"adapter{i}", save_embedding_layers=False)
        ws.run("convert", "base", f"out{i}", *recipe({"op": "merge_lora", "path": f"adapter{i}"}))
        merged = transformers.GPT2LMHeadModel.from_pretrained(f"out{i}", local_files_only=True)
        tokens = torch.arange(9)[None]
        torch.testing.assert_close(merged(tokens).logits, model(tokens).logits)


def audit_spares_a_metric_beside_the_model(ws):
    scores = torch.tensor([0.5, torch.nan])
    equal(ws.audit(save({"model": {"w": randn(2)}, "class_iou": scores}, "a.pt"), "error"), [], "errors")
    ws.flags(save({"model": {"w": randn(2)}, "centres": scores}, "b.pt"), "centres", "error")


if __name__ == "__main__":
    sys.exit(main(globals()))
