"""Hold a run's events against real training whose faults are known, and its logs against TensorBoard's writer."""

import shutil
import sys
from pathlib import Path

import torch
from harness import CORPUS, equal, llama, main, need
from tiny_training import BROKEN_LAYER, train

LAYER = f"model.layers.{BROKEN_LAYER}."


def first_event(ws, *paths):
    result = ws.json("timeline", *paths)
    need(result["events"], "no event")
    need(result["summary"].startswith(result["events"][0]["message"]), "the summary starts with something else")
    return result["events"][0]


def timeline_of_healthy_training(ws):
    """Warm-up and decay raise nothing, however the checkpoints are spaced."""
    train("run", saves=[1, 2, 4, 8, 16, 32, 64, 100, 110, 120, 199, 200], warmup=100, rate=1e-2, beta2=0.95)
    result = ws.json("timeline", "run")
    equal(result["events"], [], "events")
    names = {row["key"]: row["name"] for row in result["tensors"]}
    equal(names["optimizer.state.0.exp_avg"], "optimizer.state.model.embed_tokens.weight.exp_avg", "the state's name")
    for steps in ([1, 200], [8, 16, 200], [2, 100, 110, 199, 200]):
        equal(ws.json("timeline", *(f"run/checkpoint-{step}" for step in steps))["events"], [], f"events at {steps}")


def timeline_finds_a_spike(ws):
    event = first_event(ws, train("run", "spike"))
    equal((event["kind"], event["before"], event["step"]), ("jump", "checkpoint-120", 140), "the event")
    need("learning rate peaked at step 130" in event["message"], event["message"])
    ws.run("timeline", "run", "--report", "run.html")
    need(event["message"] in Path("run.html").read_text(), "the report lacks the event")


def timeline_finds_a_blown_up_layer(ws):
    train("run", "blow-up")
    for paths in (["run"], ["run/checkpoint-120", "run/checkpoint-140"]):
        event = first_event(ws, *paths)
        need(event["message"].startswith("Between steps 120 and 140 the mlp of layer 2 grew"), event["message"])
        need(all(key.startswith(LAYER + "mlp") for key in event["keys"][:3]), f"keys: {event['keys']}")


def timeline_finds_a_frozen_layer(ws):
    event = first_event(ws, train("run", "freeze"))
    equal((event["kind"], event["step"], len(event["keys"])), ("standstill", 160, 9), "the event")
    need(all(key.startswith(LAYER) for key in event["keys"]), f"keys: {event['keys']}")


def timeline_finds_optimizer_faults(ws):
    """A reset, and before it a second moment that explodes or collapses."""
    event = first_event(ws, train("run", "reset"))
    equal((event["kind"], event["step"]), ("optimizer-reset", 140), "the event")
    for factor, kind in ((1e6, "moment-explosion"), (1e-12, "moment-collapse")):
        state = torch.load("run/checkpoint-100/optimizer.pt")
        state["state"][5]["exp_avg_sq"] *= factor
        torch.save(state, "run/checkpoint-100/optimizer.pt")
        event = first_event(ws, "run")
        equal((event["kind"], event["step"], event["keys"]), (kind, 100, ["optimizer.state.5.exp_avg_sq"]), "the event")


def timeline_reads_tensorboard(ws):
    """Both forms of scalar are read. A file that is still being written is no fault, and a damaged one is named."""
    for step in (20, 40):
        shutil.copytree(llama(), f"run/checkpoint-{step}")
    written = (CORPUS.parent / "seeds" / "events.out.tfevents.1").read_bytes()
    Path("run/runs/today").mkdir(parents=True)
    file = Path("run/runs/today/events.out.tfevents.1")
    steps = range(10, 60, 10)
    for content in (written, written[:-9]):
        file.write_bytes(content)
        result = ws.json("timeline", "run")
        equal(result["logs"]["loss"], [[step, 4 - step / 20] for step in steps], "loss")
        equal(result["logs"]["learning_rate"], [[step, step / 1024] for step in steps], "learning rate")
        equal(result["logs"]["grad_norm"], [[step, step / 10] for step in steps], "gradient norm")
        equal(result["logs"]["eval_loss"], [[50, 2.25]], "evaluation loss")
        need("not read whole" not in result["summary"], result["summary"])
    file.write_bytes(written.replace(b"eval/loss", b"oval/loss"))
    result = ws.json("timeline", "run")
    need("is damaged" in result["summary"] and len(result["logs"]["loss"]) == 5, result["summary"])


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(main(globals()))
