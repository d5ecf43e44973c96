"""Tiny models of any transformers family, and the faults that can be planted in them.

Faults go only where the folder alone can show them: into the token embedding, or into a layer, never the first, that
has the tensors and shapes of at least three others.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from harness import State, need
from safetensors.torch import load_file
from torch import Tensor

LAYERS = 8
VOCABULARY = 160
# The first pattern that matches the whole name of a whole-number setting gives its new value.
SIZES = {
    r"num_hidden_layers|n_layers?|num_(decoder_)?layers|(en|de)coder_layers|depth": LAYERS,
    r"vocab_size": VOCABULARY,
    r".*(intermediate_size|ffn_dim|ffn_hidden_size)|d_ff|n_inner|hidden_dim": 96,
    r"(.*_)?(hidden_size|embed_dim|embedding_size|projection_dim)|d_model|n_embd|dim": 64,
    r"num_key_value_heads": 2,
    r".*_heads?": 4,
    r"(.*_)?head_dim|d_kv": 16,
    r".*_rank": 24,
    r"num_(local_)?experts|n_routed_experts": 4,
    r"num_experts_per_tok": 2,
    r"n_group|topk_group": 1,
    r"max_\w*position\w*|n_positions": 48,
    r"image_size": 32,
    r"patch_size": 8,
}
TASKS = ["ImageTextToText", "SpeechSeq2Seq", "Seq2SeqLM", "MaskedLM", "CausalLM", "ImageClassification", ""]
EXPERT = re.compile(r".*\.experts\.\d+(?=\.)")


def shrunk(config: Any) -> dict[str, Any]:
    """Returns a config's settings at a tiny size. Its nested configs and its pattern of layers go along."""
    derived = ("stage_names", "out_features", "out_indices")  # from the number of layers
    settings = {name: value for name, value in config.to_dict().items() if name not in derived}
    layers = getattr(config, "num_hidden_layers", None)
    for name, value in settings.items():
        size = next((size for pattern, size in SIZES.items() if re.fullmatch(pattern, name)), None)
        if isinstance(getattr(config, name, None), transformers.PreTrainedConfig):
            settings[name] = shrunk(getattr(config, name))
        elif type(value) is int and size:
            settings[name] = size
        elif type(value) is int and name.endswith(("token_id", "token_index")) and value >= VOCABULARY:
            settings[name] = value % VOCABULARY
        elif name in ("depths", "hidden_sizes") and value:
            settings[name] = [5 if name == "depths" else 32 * (stage + 1) for stage in range(len(value))]
        elif isinstance(value, (list, tuple)) and "layer" in name and len(value) == layers:
            settings[name] = [value[layer % layers] for layer in range(LAYERS)]
    return settings


@dataclass(frozen=True)
class Layer:
    prefix: str  # such as "model.layers.2."
    twin: str  # the prefix of another layer of its kind
    is_last: bool


def layers_with_peers(state: State) -> list[Layer]:
    stacks: dict[str, dict[int, set[tuple[str, torch.Size]]]] = defaultdict(lambda: defaultdict(set))
    for key, value in state.items():
        for number in re.finditer(r"(?<=\.)(?<!experts\.)\d+(?=\.)", key):
            stacks[key[: number.start()]][int(number[0])].add((key[number.end() :], value.shape))
    found = []
    for stack, layers in sorted(stacks.items()):
        for index in sorted(layers)[1:]:
            peers = [other for other in sorted(layers) if other != index and layers[other] == layers[index]]
            if len(peers) >= 3:
                found.append(Layer(f"{stack}{index}.", f"{stack}{peers[0]}.", index == max(layers)))
    return found


@dataclass(frozen=True)
class Model:
    state: State
    layers: list[Layer]
    embeddings: list[str]  # the keys that hold the token embedding

    def tensors(self) -> Iterator[tuple[Layer, str]]:
        """Yields one expert of each layer, so that the experts do not crowd out the rest."""
        for layer in self.layers:
            for key, value in self.state.items():
                is_other_expert = EXPERT.match(key) and ".experts.1." not in key
                if key.startswith(layer.prefix) and value.is_floating_point() and not is_other_expert:
                    yield layer, key

    def matrices(self) -> Iterator[tuple[Layer, str, Tensor]]:
        """Yields those with enough values to judge."""
        for layer, key in self.tensors():
            if (value := self.state[key]).dim() >= 2 and len(value) >= 16 and value.numel() >= 1024:
                yield layer, key, value


def build(family: str, folder: Path, chance: random.Random) -> Model:
    """Saves a model that looks trained: nothing is left at its initial value, and matrices differ in scale."""
    default = transformers.AutoConfig.for_model(family)
    config = type(default).from_dict(shrunk(default))
    makers = (getattr(transformers, f"AutoModelFor{task}" if task else "AutoModel") for task in TASKS)
    maker = next(maker for maker in makers if type(config) in maker._model_mapping)
    with torch.device("meta"):
        need(maker.from_config(config).num_parameters() < 10**7, "its model does not shrink")
    model = maker.from_config(config)
    for key, value in model.state_dict().items():
        if value.is_floating_point():
            value += 0.02 * torch.randn(value.shape)
            value *= chance.uniform(0.6, 1.6) if value.dim() >= 2 and key.endswith("weight") else 1
    model.to(chance.choice([torch.float16, torch.bfloat16])).save_pretrained(folder)
    state = {key: value.clone() for key, value in sorted(load_file(folder / "model.safetensors").items())}
    tables = [module.weight for module in model.modules() if isinstance(module, torch.nn.Embedding)]
    tables = [table for table in tables if len(table) == VOCABULARY]
    embeddings = [key for key, value in state.items() if any(torch.equal(value, table) for table in tables)]
    need(layers := layers_with_peers(state), "it has no four layers of one kind")
    return Model(state, layers, embeddings)


# A fault lists its possible plantings: the name to be reported, and the tensors to replace, or with None to remove.
Plantings = list[tuple[str, dict[str, Tensor | None]]]


def in_a_matrix(change: Callable[[Tensor], Tensor]) -> Callable[[Model], Plantings]:
    return lambda model: [(key, {key: change(value)}) for _, key, value in model.matrices()]


def tensor_missing(model: Model) -> Plantings:
    return [(key, {key: None}) for layer, key in model.tensors() if not layer.is_last]


def missing_in_last_layer(model: Model) -> Plantings:
    return [(key, {key: None}) for layer, key in model.tensors() if layer.is_last]


def expert_missing(model: Model) -> Plantings:
    prefixes = tuple(layer.prefix for layer in model.layers)
    experts = sorted({found[0] for key in model.state if key.startswith(prefixes) and (found := EXPERT.match(key))})
    return [(expert, {key: None for key in model.state if key.startswith(f"{expert}.")}) for expert in experts]


def transposed(model: Model) -> Plantings:
    oblong = ((key, value) for _, key, value in model.matrices() if value.shape[0] != value.shape[1])
    return [(key, {key: value.transpose(0, 1).contiguous()}) for key, value in oblong]


def embedding_rows(model: Model) -> Plantings:
    tables = {key: model.state[key] for key in model.embeddings}
    return [(key, {key: new}) for key, old in tables.items() for new in (old[:-3], torch.cat([old, -old[-5:]]))]


def copy_of_another_layer(model: Model) -> Plantings:
    twins = {key: layer.twin + key.removeprefix(layer.prefix) for layer, key, _ in model.matrices()}
    return [(key, {key: model.state[twin].clone()}) for key, twin in twins.items()]


FAULTS: dict[str, Callable[[Model], Plantings]] = {
    "tensor missing": tensor_missing,
    "missing in the last layer": missing_in_last_layer,
    "expert missing": expert_missing,
    "transposed": transposed,
    "cut short": in_a_matrix(lambda w: w[: len(w) * 3 // 4]),
    "embedding rows": embedding_rows,
    "copy of another layer": copy_of_another_layer,
    "scaled by 1000": in_a_matrix(lambda w: w * 1000),
    "second half zeroed": in_a_matrix(lambda w: w.index_fill(0, torch.arange(len(w) // 2, len(w)), 0)),
    "one constant": in_a_matrix(lambda w: torch.full_like(w, w.abs().mean().item())),
    "bfloat16 bits as float16": in_a_matrix(lambda w: w.bfloat16().view(torch.float16)),
}
