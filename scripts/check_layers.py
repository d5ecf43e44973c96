#!/usr/bin/env python3
"""Check that each folder includes only what docs/architecture.md allows it to."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each folder may include only those before it. A file belongs to the deepest folder that is listed.
CORE = """
    base kernels io containers tensor checkpoint conventions training quantization layouts formats
    analysis/statistics analysis/maps analysis/spectra analysis/compare analysis/audit analysis/timeline analysis/report
    edit export/plan merge export/write service
"""
UI = """
    base widgets plots document keys checkpoint/editing checkpoint/tensor checkpoint/overview export checkpoint
    compare timeline window
"""
LAYERS = [f"core/{name}" for name in CORE.split()] + [f"ui/{name}" for name in UI.split()] + ["app"]
INCLUDE = re.compile(r'^#\s*include [<"]([^>"]+)[>"]', re.MULTILINE)
PARSERS = re.compile(r"core/containers/|core/formats/(?!opening/|writing/|side_files/)\w+/")
LINUX_ONLY = re.compile(r"__linux__|<linux/|/proc/|\b(copy_file_range|sync_file_range|renameat2|sched_getaffinity)\b")


# A function of core that takes a Job may read files. The window must reach those through core/service.
WORKING_FUNCTION = re.compile(r"^\w[^;{}()\n]* (\w+)\([^;]*\bconst Job&", re.MULTILINE)
TENSOR_SOURCE = re.compile(r"\b(TensorSource|SourcePtr)\b|(\.|->)(stored\b|values->|source\(\)|distribution\()")


def layer_of(name: str) -> int | None:
    holders = [layer for layer in LAYERS if name.startswith(layer + "/")]
    return LAYERS.index(max(holders, key=len)) if holders else None


def faults(name: str, text: str) -> Iterator[str]:
    own = layer_of(name)
    if own is None:
        yield "is in no known layer"
        return
    for included in INCLUDE.findall(text):
        if (layer_of(included) or 0) > own:
            yield f"includes {included}, from a higher layer"
        if name.startswith(("core/", "app/cli/")) and re.match(r"Q[A-Zt]|qcustomplot|ui/", included):
            yield f"includes {included}, but must build without Qt"
        if own > LAYERS.index("core/formats") and PARSERS.match(included):
            yield f"includes {included}, but nothing after the readers may know a format"
    if not name.startswith("core/io/platform/") and (call := LINUX_ONLY.search(text)):
        yield f"uses {call[0]}, which belongs in core/io/platform"


def seam_faults(texts: dict[str, str]) -> Iterator[str]:
    """Find where the window reads a tensor, or starts core's work, without asking the service."""
    headers = [name for name in texts if re.fullmatch(r"core/(?!service/).*\.h", name)]
    functions = sorted({function for name in headers for function in WORKING_FUNCTION.findall(texts[name])})
    direct_call = re.compile(rf"(?<![\w.>:])({'|'.join(functions)})\([^;]*\bjob\b")
    for name, text in texts.items():
        if name.startswith("ui/"):
            if source := TENSOR_SOURCE.search(text):
                yield f"{name} uses {source[0]}, but only core may touch a tensor's source"
            if call := direct_call.search(text):
                yield f"{name} calls {call[1]}, and should ask core/service instead"


def main() -> int:
    paths = [path for top in ("core", "ui", "app") for path in (ROOT / top).rglob("*") if path.suffix in (".h", ".cpp")]
    names = sorted(path.relative_to(ROOT).as_posix() for path in paths)
    texts = {name: (ROOT / name).read_text() for name in names}
    found = [f"{name} {fault}" for name, text in texts.items() for fault in faults(name, text)]
    found += seam_faults(texts)
    print("\n".join([*found, f"layers: {len(names)} files, {len(found)} faults"]))
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
