"""Hold merged adapters against PEFT."""

import shutil
import sys

import peft
import torch
import transformers
from harness import llama, load, main, recipe
from torch import randn


def edit_merge_lora(ws):
    """A merge matches merge_and_unload: rank and alpha patterns, rsLoRA, DoRA, embeddings, saved modules and Conv1D."""
    gpt2 = transformers.GPT2Config(n_layer=2, n_head=2, n_embd=32, vocab_size=50, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(gpt2).save_pretrained("gpt2")
    patterns = {"rank_pattern": {"v_proj": 3}, "alpha_pattern": {"layers.1.self_attn.q_proj": 40}}
    cases = [
        (llama(), {"target_modules": ["q_proj", "v_proj"], **patterns}),
        ("model", {"target_modules": ["embed_tokens", "up_proj"], "use_rslora": True, "modules_to_save": ["lm_head"]}),
        ("gpt2", {"target_modules": ["c_attn"], "fan_in_fan_out": True}),
        ("model", {"target_modules": ["embed_tokens", "k_proj", "down_proj"], "use_dora": True}),
        ("gpt2", {"target_modules": ["c_attn"], "fan_in_fan_out": True, "use_dora": True}),
    ]
    for i, (base, options) in enumerate(cases):
        model = transformers.AutoModelForCausalLM.from_pretrained(base, local_files_only=True)
        model = peft.get_peft_model(model, peft.LoraConfig(r=5, lora_alpha=11, **options))
        for parameter in filter(lambda p: p.requires_grad, model.parameters()):
            parameter.data.normal_(0, 0.1)
        model.save_pretrained(f"adapter{i}", save_embedding_layers=False)
        got = ws.convert(base, *recipe({"op": "merge_lora", "path": f"adapter{i}"}), out="out")
        want = model.merge_and_unload().state_dict()
        torch.testing.assert_close(got, {key: want[key] for key in load(base)}, rtol=1e-6, atol=1e-6)


def trained_adapter(base, vocabulary=None, **options):
    model = transformers.AutoModelForCausalLM.from_pretrained(base, local_files_only=True)
    if vocabulary:
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    model = peft.get_peft_model(model, peft.LoraConfig(r=4, lora_alpha=8, **options))
    for parameter in filter(lambda p: p.requires_grad, model.parameters()):
        parameter.data += 0.05 * randn(parameter.shape)
    shutil.rmtree("adapter", ignore_errors=True)
    model.save_pretrained("adapter", save_embedding_layers=bool(vocabulary))
    return model.eval()


def edit_merged_lora_gives_the_adapters_logits(ws):
    """A saved embedding of a tied model, a grown vocabulary, and square Conv1D layers beside a linear head."""
    config = transformers.AutoConfig.from_pretrained(llama(), local_files_only=True, tie_word_embeddings=True)
    transformers.LlamaForCausalLM(config).save_pretrained("tied")
    gpt2 = transformers.GPT2Config(n_layer=2, n_head=2, n_embd=32, vocab_size=50, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(gpt2).save_pretrained("gpt2")
    cases = [
        ("tied", None, {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens"]}),
        ("model", 110, {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]}),
        ("gpt2", None, {"target_modules": ["c_attn", "c_proj", "lm_head"]}),
    ]
    tokens = torch.arange(9)[None]
    for i, (base, vocabulary, options) in enumerate(cases):
        want = trained_adapter(base, vocabulary, **options)(input_ids=tokens).logits
        ws.run("convert", base, f"out{i}", *recipe({"op": "merge_lora", "path": "adapter"}))
        got = transformers.AutoModelForCausalLM.from_pretrained(f"out{i}", local_files_only=True)
        torch.testing.assert_close(got(tokens).logits, want, rtol=1e-4, atol=1e-4)


def edit_refuses_lora_that_is_no_plain_update(ws):
    """PiSSA and OLoRA take their start out of the base, and aLoRA acts on some tokens only."""
    for word, options in {
        "pissa": {"init_lora_weights": "pissa"},
        "olora": {"init_lora_weights": "olora"},
        "alora": {"alora_invocation_tokens": [5, 6], "task_type": "CAUSAL_LM"},
    }.items():
        trained_adapter(llama(), target_modules=["q_proj"], **options)
        ws.refuses("convert", "model", "out", *recipe({"op": "merge_lora", "path": "adapter"}), naming=(word, "PEFT"))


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


if __name__ == "__main__":
    sys.exit(main(globals()))
