"""Print what PyTorch's autograd makes of an adapter's gradient over a forest, for gradient_test.go.

./build.sh go run ./tools/synthetic tiny-llama /tmp/tiny-llama
python engine/model/testdata/gradients.py /tmp/tiny-llama > engine/model/testdata/tiny-llama-gradients.json
"""

import json
import random
import sys
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

RANK = 16
PROJECTIONS = 16
TAP_DEPTHS = [0, 12, 20, 27]
# Each node is its parent and its length. One context is longer than a cell, and one starts shorter than a convolution.
TRUNK = [(-1, 64), (0, 9), (-1, 2), (2, 21)]
BRANCHES = [
    (1, 5),  # 4: a shared start
    (3, 7),  # 5: the other context, between the first one's nodes
    (4, 1),  # 6: a fork within the convolution's reach of the last
    (4, 59),  # 7: ends on a grid line
    (6, 2),
    (6, 6),
    (7, 4),
    (7, 11),
    (1, 3),
    (5, 1),
    (5, 9),
    (2, 4),  # from the middle of a trunk
    (-1, 5),  # from no trunk
]
SITES = {
    "in": ["q_proj", "k_proj", "v_proj", "in_proj_qkv", "in_proj_z", "in_proj_b", "in_proj_a"],
    "out": ["o_proj", "out_proj"],
    "down": ["down_proj"],
}
# The seeds of the noise that gradient_test.go makes too. A site's terms follow them.
SCORES, FEATURES, PROJECTION, TERMS = range(4)


def noise(seed: int, *shape: int) -> torch.Tensor:
    """Give SplitMix64's values, spread evenly from -1 to 1."""
    x = np.arange(1, np.prod(shape) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return torch.from_numpy((x >> np.uint64(40)).astype(np.float32) / 2**23 - 1).reshape(shape)


def rounded(values: torch.Tensor) -> list[float]:
    return [float(f"{value:.6g}") for value in values.tolist()]


def projected(values: torch.Tensor) -> list[float]:
    return rounded(noise(PROJECTION, PROJECTIONS, values.numel()).double() @ values.flatten().double())


class Tuned:
    """A model with a low-rank term at every site, from some position on."""

    def __init__(self, folder: str) -> None:
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager"
        ).requires_grad_(False)
        self.trunk_length = 0
        self.terms: list[tuple[str, torch.Tensor, torch.Tensor, list[slice]]] = []
        layers = self.model.model.layers
        self.taps = [len(layers) * depth // 30 for depth in TAP_DEPTHS]
        for number in range(len(layers) // 5, len(layers)):
            modules = {name.split(".")[-1]: module for name, module in layers[number].named_modules()}
            for role, names in SITES.items():
                self.adapt(f"layers.{number}.{role}", [modules[name] for name in names if name in modules])

    def adapt(self, site: str, linears: list[torch.nn.Linear]) -> None:
        seed, inputs = TERMS + 2 * len(self.terms), linears[0].in_features
        edges = np.cumsum([0] + [linear.out_features for linear in linears]).tolist()
        down = (noise(seed, RANK, inputs) / inputs**0.5).requires_grad_()
        up = (noise(seed + 1, RANK, edges[-1]) / 4).requires_grad_()
        parts = [slice(*edges[i : i + 2]) for i in range(len(linears))]
        self.terms.append((site, down, up, parts))

        def add_term(part: slice, _: torch.nn.Module, x: tuple[torch.Tensor], y: torch.Tensor) -> torch.Tensor:
            in_branch = torch.arange(y.shape[1])[:, None] >= self.trunk_length
            return y + in_branch * (x[0] @ down.T @ up[:, part])

        for linear, part in zip(linears, parts, strict=True):
            linear.register_forward_hook(partial(add_term, part))

    def run(self, path: list[dict[str, Any]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Give the logits and features of a path's last node."""
        self.trunk_length = sum(len(node["tokens"]) for node in path if node["shared"])
        tokens = torch.tensor([[token for node in path for token in node["tokens"]]])
        output, own = self.model(tokens, output_hidden_states=True, use_cache=False), len(path[-1]["tokens"])
        return output.logits[0, -own:], torch.cat([output.hidden_states[layer][0, -own:] for layer in self.taps], 1)


def main(folder: str) -> None:
    vocabulary = Tokenizer.from_file(f"{folder}/tokenizer.json").get_vocab_size()
    tuned, pick = Tuned(folder), random.Random(0)
    nodes: list[dict[str, Any]] = []
    paths: dict[int, list[dict[str, Any]]] = {-1: []}
    reads, tapped, scores, features, row = [], [], [], [], 0
    for number, (parent, length) in enumerate(TRUNK + BRANCHES):
        shared = number < len(TRUNK)
        nodes.append({"parent": parent, "shared": shared, "tokens": pick.sample(range(vocabulary), length)})
        paths[number] = [*paths[parent], nodes[-1]]
        if shared:
            continue
        logits, states = tuned.run(paths[number])
        for at, likelihood in [(length - 1, False), (pick.randrange(length), True)]:
            listed = pick.sample(range(vocabulary), 3)
            reads.append({"row": row + at, "likelihood": likelihood, "listed": listed})
            own = logits[at, :vocabulary]
            scores.append(own.log_softmax(0)[listed] if likelihood else own[listed].log_softmax(0))
        at = pick.randrange(length)
        tapped.append(row + at)
        features.append(states[at])
        row += length

    all_scores, all_features = torch.cat(scores), torch.cat(features)
    golden = {"transformers": transformers.__version__, "nodes": nodes, "reads": reads, "tapped": tapped}
    golden |= {"scores": rounded(all_scores), "features": projected(all_features), "gradients": []}
    # Each loss has its own gradient, so that neither can hide a fault in the other.
    for loss, seed, values in [("scores", SCORES, all_scores), ("features", FEATURES, all_features)]:
        total = noise(seed, len(values)) @ values
        for site, down, up, parts in tuned.terms:
            slopes = torch.autograd.grad(total, [down, up], retain_graph=True, materialize_grads=True)
            for side, part in [(0, slice(0, down.shape[1]))] + [(1, part) for part in parts]:
                place = {"loss": loss, "site": site, "up": side == 1, "from": part.start, "to": part.stop}
                golden["gradients"].append(place | {"projections": projected(slopes[side][:, part])})
    print(json.dumps(golden, separators=(",", ":")))


if __name__ == "__main__":
    main(sys.argv[1])
