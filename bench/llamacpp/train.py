"""Time PyTorch as it trains deg's adapter on a Llama checkpoint, for train.go.

usage: train.py MODEL THREADS < steps.json

The input lists the optimiser's steps, each a list of {"context": LENGTH, "branches": [LENGTH, ...]}. The output is the
seconds that they took, after one untimed run of the first.

The model is written out here since transformers would pad: a step's tokens share each product, and only attention goes
record by record. The loss is a choice among a few labels at the end of each branch, which is less than deg's heads do.
"""

import json
import sys
import time
from typing import NamedTuple

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor

RANK = 16
LABELS = 8


class Record(NamedTuple):
    context: int
    branches: list[int]


class Product:
    """Frozen matrices joined into one, with or without a low-rank term."""

    def __init__(self, adapted: bool, *parts: torch.nn.Linear) -> None:
        self.weight = torch.cat([part.weight for part in parts])
        outputs, inputs = self.weight.shape
        term = [torch.randn(inputs, RANK) / inputs**0.5, torch.zeros(RANK, outputs)] if adapted else []
        self.term = [factor.requires_grad_() for factor in term]

    def __call__(self, x: Tensor, in_branch: bool) -> Tensor:
        y = F.linear(x, self.weight)
        return y.addmm_(x @ self.term[0], self.term[1]) if in_branch and self.term else y


class Layer:
    def __init__(self, source: torch.nn.Module, adapted: bool) -> None:
        attention, mlp = source.self_attn, source.mlp
        self.first_norm, self.second_norm = source.input_layernorm, source.post_attention_layernorm
        self.qkv = Product(adapted, attention.q_proj, attention.k_proj, attention.v_proj)
        self.out, self.down = Product(adapted, attention.o_proj), Product(adapted, mlp.down_proj)
        self.gate, self.up = mlp.gate_proj, mlp.up_proj
        self.head_size = attention.head_dim
        self.heads = [part.out_features // self.head_size for part in (attention.q_proj, attention.k_proj)]

    def project(self, h: Tensor, turn: tuple[Tensor, Tensor], in_branch: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Give the queries, keys and values, each as [1][head][token][value]."""
        heads = self.qkv(self.first_norm(h), in_branch).view(1, len(h), -1, self.head_size).transpose(1, 2)
        turned, values = heads.split([sum(self.heads), self.heads[1]], 1)
        queries, keys = torch.addcmul(turned * turn[0], turned.roll(self.head_size // 2, -1), turn[1]).split(
            self.heads, 1
        )
        return queries, keys, values

    def finish(self, h: Tensor, mixed: list[Tensor], in_branch: bool) -> Tensor:
        h = h + self.out(torch.cat([part[0].transpose(0, 1) for part in mixed]).flatten(1), in_branch)
        x = self.second_norm(h)
        return h + self.down(F.silu(self.gate(x)) * self.up(x), in_branch)


# The keys and values of each layer, and in it of each record.
Cache = list[list[tuple[Tensor, Tensor]]]


class Model:
    def __init__(self, folder: str) -> None:
        self.source = transformers.LlamaModel.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)
        layers = self.source.layers
        self.layers = [Layer(layer, number >= len(layers) // 5) for number, layer in enumerate(layers)]
        self.adapter = [f for layer in self.layers for site in (layer.qkv, layer.out, layer.down) for f in site.term]

    def embed(self, tokens: Tensor, positions: list[Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        h = self.source.embed_tokens(tokens)
        cos, sin = self.source.rotary_emb(h, torch.cat(positions)[None])
        sin[..., : sin.shape[-1] // 2] *= -1
        return h, (cos, sin)

    def read_contexts(self, tokens: Tensor, records: list[Record]) -> Cache:
        lengths, cache = [record.context for record in records], []
        h, turn = self.embed(tokens, [torch.arange(length) for length in lengths])
        for layer in self.layers:
            queries, keys, values = (x.split(lengths, 2) for x in layer.project(h, turn, False))
            cache.append(list(zip(keys, values, strict=True)))
            if layer is not self.layers[-1]:
                mixed = [
                    F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
                    for q, (k, v) in zip(queries, cache[-1], strict=True)
                ]
                h = layer.finish(h, mixed, False)
        return cache

    def read_branches(self, tokens: Tensor, records: list[Record], cache: Cache) -> Tensor:
        """Give the state at the end of each branch."""
        lengths, masks = [sum(record.branches) for record in records], [branch_mask(record) for record in records]
        h, turn = self.embed(tokens, [r.context + torch.arange(length) for r in records for length in r.branches])
        for layer, contexts in zip(self.layers, cache, strict=True):
            queries, keys, values = (x.split(lengths, 2) for x in layer.project(h, turn, True))
            mixed = [
                F.scaled_dot_product_attention(
                    q, torch.cat([old_k, k], 2), torch.cat([old_v, v], 2), mask, enable_gqa=True
                )
                for q, k, v, (old_k, old_v), mask in zip(queries, keys, values, contexts, masks, strict=True)
            ]
            h = layer.finish(h, mixed, True)
        ends = torch.tensor([length for record in records for length in record.branches]).cumsum(0) - 1
        return self.source.norm(h[ends])


def branch_mask(record: Record) -> Tensor:
    """Let each branch see the context and its own past."""
    own = torch.block_diag(*(torch.ones(length, length).tril() for length in record.branches))
    return F.pad(own, (record.context, 0), value=1).log()


def train(model: Model, optimiser: torch.optim.Optimizer, records: list[Record]) -> None:
    table = model.source.embed_tokens.weight
    contexts = torch.randint(len(table), [sum(record.context for record in records)])
    branches = torch.randint(len(table), [sum(sum(record.branches) for record in records)])
    with torch.no_grad():
        cache = model.read_contexts(contexts, records)
    ends = model.read_branches(branches, records, cache)
    F.cross_entropy(F.linear(ends, table[:LABELS]), torch.randint(LABELS, [len(ends)])).backward()
    optimiser.step()
    optimiser.zero_grad()


def main(folder: str, threads: int) -> None:
    steps = [[Record(**record) for record in step] for step in json.load(sys.stdin)]
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    model = Model(folder)
    optimiser = torch.optim.AdamW(model.adapter, lr=1e-4, fused=True)
    train(model, optimiser, steps[0])
    start = time.perf_counter()
    for step in steps:
        train(model, optimiser, step)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
