"""Times PyTorch on the rows of one of gpu-report's tables, and prints a cell of JSON for each.

Like deg's launches, each operation is replayed from a CUDA graph over several sets of weights, and the best of five
runs counts. With "tiny" it runs on the CPU without graphs, so that the script can be tried where there is no GPU.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

TASK = json.loads(sys.argv[1])
DEVICE = "cpu" if TASK["tiny"] else "cuda"
Work = Callable[[], object]


def report(row: str, column: str, value: float) -> None:
    print(json.dumps({"table": TASK["table"], "row": row, "column": column, "value": value}), flush=True)


def seconds(work: Work) -> float:
    best = float("inf")
    for _ in range(6):
        if DEVICE == "cpu":
            started = time.perf_counter()
            work()
            best = min(best, time.perf_counter() - started)
            continue
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        work()
        end.record()
        end.synchronize()
        best = min(best, start.elapsed_time(end) / 1e3)
    return best


def graphed(work: Work) -> Work:
    if DEVICE == "cpu":
        return work
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        work()
    replay: Work = graph.replay
    return replay


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device=DEVICE, dtype=torch.bfloat16)


def time_product(launches: int, rows: int, depth: int, columns: int) -> float:
    """The bare product: deg's time for the same row also covers its norm, residual or SwiGLU."""
    inputs, out = normal(rows, depth), normal(rows, columns)
    weights = [normal(columns, depth) * depth**-0.5 for _ in range(launches)]
    return seconds(graphed(lambda: [torch.mm(inputs, w.T, out=out) for w in weights])) / launches


def time_attention(tokens: int, launches: int, heads: int, kv_heads: int, size: int) -> float:
    queries, keys, values = (normal(1, count, tokens, size) for count in (heads, kv_heads, kv_heads))
    attend = partial(functional.scaled_dot_product_attention, queries, keys, values, is_causal=True, enable_gqa=True)
    return seconds(graphed(lambda: [attend() for _ in range(launches)])) / launches


def time_launches() -> None:
    for row in TASK["rows"]:
        if shape := re.search(r": (\d+) × product of (\d+) rows, (\d+) to (\d+)", row):
            report(row, "PyTorch", 1e6 * time_product(*map(int, shape.groups())))
        elif shape := re.fullmatch(r"(\d+)-token context: (\d+) × attention_\d+ (\d+)/(\d+) × (\d+)", row):
            report(row, "PyTorch", 1e6 * time_attention(*map(int, shape.groups())))


def time_passes() -> None:
    """transformers cannot branch, so a request's fields follow its context as one sequence of as many tokens."""
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(TASK["model"], dtype=torch.bfloat16).to(DEVICE).eval()
    passes: dict[str, Work] = {}
    for row in TASK["rows"]:
        shape = re.fullmatch(r"(\d+)-token context(?:, (\d+) fields of (\d+))?(?:, (\d+) requests)?", row)
        assert shape, row
        context, fields, field_tokens, requests = (int(number or 0) for number in shape.groups())
        tokens = torch.randint(1000, (max(requests, 1), context + fields * field_tokens), device=DEVICE)
        # Masks that are given ready-made spare the check for packed sequences, which would wait for the device.
        masks = {"full_attention": None, "linear_attention": None}
        passes[row] = partial(model, tokens, attention_mask=masks, use_cache=False, logits_to_keep=1)
    # Eager timings come first, so that they stand even if a capture fails.
    for row, forward in passes.items():
        report(row, "transformers, eager", 1e3 * seconds(forward))
    for row, forward in passes.items():
        report(row, "transformers, CUDA graph", 1e3 * seconds(graphed(forward)))


if DEVICE == "cuda":
    torch.cuda.set_device(TASK["gpu"])
with torch.inference_mode():
    time_passes() if "passes" in TASK["table"] else time_launches()
