"""Train a tiny Llama for real, in health or with one fault, and save its checkpoints as a Trainer does."""

import json
from pathlib import Path

import torch
import transformers

STEPS = 200
FAULT_STEP = 130
BROKEN_LAYER = 2


def batches(count):
    """Text from a Markov chain, which has something to learn and a loss that stays above zero."""
    table = (3 * torch.randn(48, 48)).softmax(1)
    tokens = [torch.randint(48, (count * 8, 1))]
    for _ in range(15):
        tokens.append(torch.multinomial(table[tokens[-1][:, 0]], 1))
    return torch.cat(tokens, 1).split(8)


def break_model(fault, model, optimizer):
    layer = model.model.layers[BROKEN_LAYER]
    if fault == "blow-up":
        for weight in layer.mlp.parameters():
            weight.data *= 6
    elif fault == "freeze":
        layer.requires_grad_(False)
    elif fault == "reset":
        optimizer.state.clear()


def train(folder, fault=None, saves=range(20, STEPS + 1, 20), warmup=40, rate=2e-3, beta2=0.999, schedule="cosine"):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_hidden_layers": 4}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=48, **sizes))
    optimizer = torch.optim.AdamW(model.parameters(), lr=rate, betas=(0.9, beta2), fused=True)
    scheduler = transformers.get_scheduler(schedule, optimizer, warmup, STEPS)
    history = []
    for step, tokens in enumerate(batches(STEPS), 1):
        if step == FAULT_STEP:
            break_model(fault, model, optimizer)
        if fault == "spike" and FAULT_STEP <= step < FAULT_STEP + 5:
            optimizer.param_groups[0]["lr"] = 50 * rate
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        if step % 2 == 0:
            figures = {"loss": loss.item(), "grad_norm": norm.item(), "learning_rate": optimizer.param_groups[0]["lr"]}
            history.append({"step": step, **figures})
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        if step in saves:
            place = Path(folder, f"checkpoint-{step}")
            model.save_pretrained(place)
            torch.save(optimizer.state_dict(), place / "optimizer.pt")
            (place / "trainer_state.json").write_text(json.dumps({"global_step": step, "log_history": history}))
    model.save_pretrained(folder)
    return folder
