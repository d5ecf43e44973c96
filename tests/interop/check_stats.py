"""Hold `wscope stats` against the real libraries."""

import sys

import gguf
import torch
from harness import CORPUS, NARROW, RARE, Wscope, altered, equal, main, name, patterns, save
from torch import inf, nan, randn, tensor


def stats_float_dtypes(ws: Wscope) -> None:
    """Counts and range are exact and moments match float64, for weights and for every 8- and 16-bit pattern."""
    state = {name(dtype): (randn(37, 53) / 50).to(dtype) for dtype in [torch.float64, torch.float32, *NARROW, *RARE]}
    ws.stats(state | {f"all_{name(dtype)}": patterns(dtype) for dtype in NARROW + RARE})


def stats_integers_and_bool(ws: Wscope) -> None:
    """Integers of every width and sign count at face value over their whole range, and bool as 0 and 1."""
    noise = torch.randint(0, 256, (8000,), dtype=torch.uint8)
    kinds = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    ws.stats({kind: noise.clone().view(getattr(torch, kind)) for kind in kinds} | {"bool": noise > 99})


def stats_large_mean_tiny_variance(ws: Wscope) -> None:
    """The std stays accurate where the mean is a million times larger."""
    ws.stats({"single": 1e4 + randn(100_003) / 100, "double": 1e6 + randn(100_003, dtype=torch.float64)})


def stats_extreme_magnitudes(ws: Wscope) -> None:
    """Values near 1e38 do not overflow the sums or the histogram, and values near 1e-38 do not vanish."""
    huge = (torch.rand(4099) * 2 - 1) * 3e38
    ws.stats({"huge": huge, "positive": huge.abs(), "bf16": huge.bfloat16(), "tiny": randn(4099) * 1e-38})


def stats_not_finite_empty_and_constant(ws: Wscope) -> None:
    """NaN and Inf are counted and left out of the figures, which are null when nothing remains."""
    state = {"mixed": tensor([nan, 1, -inf, 0, -0.0, inf, -2.5]).repeat(99), "nan": torch.full((9, 9), nan)}
    ws.stats(state | {"empty": randn(0, 3), "scalar": randn(()), "same": randn(1).repeat(999), "zero": torch.zeros(9)})


def stats_big_awkward_lengths(ws: Wscope) -> None:
    """Several megabytes of odd length are read to the last element, with their drift counted in the std."""
    values = altered(randn(2**21 + 13) + torch.linspace(-3, 5, 2**21 + 13), -1, 77)
    ws.stats({"single": altered(values, 2**20, nan), "bf16": values[6:].bfloat16(), "f16": values[14:].half()})


def stats_bins(ws: Wscope) -> None:
    """--bins N gives N counts that add up to the finite count."""
    [row] = ws.json("stats", save({"w": altered(randn(5000), 7, inf)}), "--bins", 37)["tensors"]
    equal((len(counts := row["histogram"]["counts"]), sum(counts)), (37, 4999), "bins and total")


def stats_gguf_blocks(ws: Wscope, cases: tuple[str, ...] = ("basic", "k")) -> None:
    """The linear and K block types give the statistics of gguf-py's dequantized values."""
    for path in (CORPUS / f"gguf-blocks-{case}" / "model.gguf" for case in cases):
        ws.stats({t.name: tensor(gguf.dequantize(t.data, t.tensor_type)) for t in gguf.GGUFReader(path).tensors}, path)


def stats_gguf_code_books(ws: Wscope) -> None:
    """The IQ and ternary block types give the statistics of gguf-py's dequantized values."""
    stats_gguf_blocks(ws, ("iq4-ternary", "iq-grid"))


if __name__ == "__main__":
    sys.exit(main(globals()))
