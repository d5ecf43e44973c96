"""Hold layers, experts and vocabularies that were edited against transformers, and adapters on top of them."""

import copy
import json
import shutil
import sys
from pathlib import Path

import peft
import torch
import transformers
from harness import edit_json, equal, load, main, need, recipe, same, save
from torch import nn, randn

TOKENS = torch.arange(3, 12)[None]


def tiny(kind, **settings):
    """Saves a small model of this transformers class in "model", with nothing left at its initial value."""
    model_class = getattr(transformers, kind)
    sizes = {"vocab_size": 101, "hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
    usual = {"intermediate_size": 48, "num_key_value_heads": 2, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    model = model_class(model_class.config_class(**sizes | usual | settings))
    for parameter in model.parameters():
        parameter.data += 0.02 * randn(parameter.shape)
    shutil.rmtree("model", ignore_errors=True)
    model.save_pretrained("model")
    return model.eval()


def edited(ws, model, *steps):
    """Requires the edited "model" to load cleanly."""
    ws.run("convert", "model", "out", "--overwrite", *recipe(*steps))
    got, info = type(model).from_pretrained("out", local_files_only=True, output_loading_info=True)
    need(not any(info.values()), f"loading_info: {info}")
    return got


def keep(layers, **fields):
    return {"op": "keep_layers", "layers": layers, **fields}


def edit_keep_layers_follows_the_config(ws):
    """A list of kinds, a period that only the code knows, and a list of layer numbers."""
    model, kept = tiny("Gemma2ForCausalLM", head_dim=8, num_hidden_layers=12), [0, 1, 3, 3, 10]
    for _ in range(2):
        got = edited(ws, model, keep(kept))
        equal(got.config.layer_types, [model.config.layer_types[i] for i in kept], "layer_types")
        same(got.model.layers.state_dict(), nn.ModuleList(model.model.layers[i] for i in kept).state_dict())
        edit_json("model/config.json", layer_types=None)
    model = tiny(
        "Qwen3MoeForCausalLM", num_experts=4, num_experts_per_tok=2, moe_intermediate_size=8, mlp_only_layers=[2]
    )
    equal(edited(ws, model, keep([2, 0, 2])).config.mlp_only_layers, [0, 2], "mlp_only_layers")
    edit_json("model/config.json", decoder_sparse_step=2)
    ws.refuses("convert", "model", "bad", *recipe(keep([0, 2])), naming=("decoder_sparse_step",))


def edit_keep_layers_of_two_stacks(ws):
    """The stack must be named, the other keeps its count, and T5's first layer stays first."""
    config = transformers.T5Config(vocab_size=50, d_model=16, d_kv=4, d_ff=24, num_layers=4, num_heads=2)
    model = transformers.T5ForConditionalGeneration(config)
    model.save_pretrained("model")
    edit_json("model/config.json", num_decoder_layers=None)
    ws.refuses("convert", "model", "bad", *recipe(keep([0, 2])), naming=("encoder.block", "decoder.block"))
    ws.refuses("convert", "model", "bad", *recipe(keep([1, 2], stack="encoder.block")), naming=("position bias",))
    for stack, counts in (("encoder.block", (2, 4)), ("decoder.block", (4, 2))):
        got = edited(ws, model, keep([0, 2], stack=stack)).config
        equal((got.num_layers, got.num_decoder_layers), counts, stack)


def edit_surgery_keeps_training_resumable(ws):
    """State that is keyed by position follows its layers in both groups, and new rows start with no momentum."""

    def optimizer_of(model):
        groups = [[p for p in model.parameters() if (p.dim() > 1) == decays] for decays in (True, False)]
        return torch.optim.AdamW([{"params": group} for group in groups])

    model, kept = tiny("LlamaForCausalLM"), [3, 0, 0]
    optimizer = optimizer_of(model)
    model(TOKENS, labels=TOKENS).loss.backward()
    optimizer.step()
    save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "in.pt")
    ws.run("convert", "in.pt", "out.pt", *recipe(keep(kept), {"op": "resize_vocabulary", "size": 104}))
    got = load("out.pt")
    config = copy.deepcopy(model.config)
    config.num_hidden_layers, config.vocab_size = 3, 104
    smaller = transformers.LlamaForCausalLM(config)
    smaller.load_state_dict(got["model"])
    resumed = optimizer_of(smaller)
    resumed.load_state_dict(got["optimizer"])
    for new, old in enumerate(kept):
        for mine, theirs in zip(
            smaller.model.layers[new].parameters(), model.model.layers[old].parameters(), strict=True
        ):
            same(resumed.state[mine], optimizer.state[theirs])
    want = nn.functional.pad(optimizer.state[model.lm_head.weight]["exp_avg"], (0, 0, 0, 3))
    need(torch.equal(resumed.state[smaller.lm_head.weight]["exp_avg"], want), "the head's moment")


def edit_keep_experts(ws):
    """Experts stored one by one or stacked. Reordering them changes no logit, so the router follows."""
    cases = [
        ("MixtralForCausalLM", {"num_local_experts": 4}),
        ("Qwen2MoeForCausalLM", {"num_experts": 4, "moe_intermediate_size": 8, "shared_expert_intermediate_size": 8}),
        ("GptOssForCausalLM", {"num_local_experts": 4, "head_dim": 8}),
        ("GraniteMoeForCausalLM", {"num_local_experts": 4}),
    ]
    for kind, settings in cases:
        model = tiny(kind, num_hidden_layers=2, num_experts_per_tok=2, **settings)
        got = edited(ws, model, {"op": "keep_experts", "experts": [2, 0, 3, 1]})
        torch.testing.assert_close(got(TOKENS).logits, model(TOKENS).logits)
        fewer, whole = edited(ws, model, {"op": "keep_experts", "experts": [3, 1]}).state_dict(), model.state_dict()
        cut = [key for key in whole if fewer[key].shape != whole[key].shape]
        need(cut and all(torch.equal(fewer[key], whole[key][[3, 1]]) for key in cut), f"{kind}: the experts' slices")
    ws.refuses("convert", "model", "bad", *recipe({"op": "keep_experts", "experts": [1]}), naming=("per_tok",))


def edit_resize_vocabulary(ws):
    """A head with a bias, a tied head, and a masked model's extra bias, both ways."""
    for kind, settings in (
        ("PhiForCausalLM", {}),
        ("LlamaForCausalLM", {"tie_word_embeddings": True}),
        ("BertForMaskedLM", {}),
    ):
        model = tiny(kind, **settings)
        want = model(TOKENS).logits
        torch.testing.assert_close(
            edited(ws, model, {"op": "resize_vocabulary", "size": 60})(TOKENS).logits, want[..., :60]
        )
        got = edited(ws, model, {"op": "resize_vocabulary", "size": 109})(TOKENS).logits
        torch.testing.assert_close(got, torch.cat([want, want.mean(-1, keepdim=True).expand(-1, -1, 8)], -1))
    ws.refuses("convert", "model", "bad", *recipe({"op": "resize_vocabulary", "size": 2}), naming=("eos_token_id",))


def edit_adapter_follows_kept_layers(ws):
    """Each layer takes the update that was trained for it, at the scale asked for; numbers are never guessed."""
    model, kept = tiny("LlamaForCausalLM"), [0, 3, 3]
    before = copy.deepcopy(model)
    config = peft.LoraConfig(r=2, lora_alpha=6, target_modules=["q_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(model, config)
    adapted.save_pretrained("adapter")
    merged, step = adapted.merge_and_unload(), {"op": "merge_lora", "path": "adapter"}
    ws.refuses("convert", "model", "bad", *recipe(keep(kept), step | {"layers": kept}), naming=("layers.1",))
    ws.refuses("convert", "model", "bad", *recipe(keep(kept), step | {"skip_missing": True}), naming=("were kept",))
    got = edited(ws, before, keep(kept), step | {"layers": kept, "skip_missing": True, "scale": 0.5})
    for new, old in enumerate(kept):
        ends = [each.model.layers[old].self_attn.q_proj.weight for each in (before, merged)]
        torch.testing.assert_close(got.model.layers[new].self_attn.q_proj.weight, (ends[0] + ends[1]) / 2)


def edit_merge_kohya_and_diffusers_adapters(ws):
    """Diffusers writes each kind of file, and its own fusing is the reference."""
    import diffusers
    from diffusers.utils import convert_state_dict_to_diffusers, convert_state_dict_to_kohya

    blocks = {"down_block_types": ["CrossAttnDownBlock2D"], "up_block_types": ["CrossAttnUpBlock2D"]}
    sizes = {"block_out_channels": [8], "norm_num_groups": 2, "cross_attention_dim": 8, "attention_head_dim": 2}
    unet = diffusers.UNet2DConditionModel(**blocks, **sizes, layers_per_block=1)
    unet.save_pretrained("unet")
    targets = ["to_q", "to_out.0", "conv1"]
    unet.add_adapter(peft.LoraConfig(r=2, lora_alpha=6, target_modules=targets, init_lora_weights=False))
    state = peft.get_peft_model_state_dict(unet)
    settings = json.loads(json.dumps(unet.peft_config["default"].to_dict(), default=list))
    save_weights = diffusers.StableDiffusionPipeline.save_lora_weights
    save_weights("recorded", state, unet_lora_adapter_metadata=settings)
    save_weights("plain", convert_state_dict_to_diffusers(state))
    kohya = convert_state_dict_to_kohya({f"unet.{key}": value for key, value in state.items()})
    save(
        {key: torch.tensor(6) if key.endswith(".alpha") else value for key, value in kohya.items()}, "kohya.safetensors"
    )
    unet.fuse_lora()
    unet.unload_lora()
    recorded, plain = (str(next(Path(folder).iterdir())) for folder in ("recorded", "plain"))
    for path, scale in ((recorded, 1), ("kohya.safetensors", 1), (plain, 3)):
        got = ws.convert("unet", *recipe({"op": "merge_lora", "path": path, "scale": scale}))
        torch.testing.assert_close(got, dict(unet.state_dict()))
    equal(sorted(got), sorted(load("unet")), "keys")


def edit_that_would_not_load_is_reported(ws):
    tiny("LlamaForCausalLM")
    pad = {"op": "pad", "key": "model.embed_tokens.weight", "axis": 0, "size": 109}
    equal(
        [each["check"] for each in ws.json("convert", "model", "out", *recipe(pad))["findings"]],
        ["wrong-shape"],
        "findings",
    )
    equal(ws.json("convert", "model", "fine", *recipe(keep([0, 2])))["findings"], [], "findings")


if __name__ == "__main__":
    sys.exit(main(globals()))
