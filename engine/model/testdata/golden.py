"""Print what transformers makes of a checkpoint in float32, for parity_test.go.

./build.sh go run ./tools/synthetic tiny-llama /tmp/tiny-llama
python engine/model/testdata/golden.py /tmp/tiny-llama > engine/model/testdata/tiny-llama.json
"""

import json
import random
import sys

import torch
import transformers
from tokenizers import Tokenizer

TEXT = (
    "Order AB-1234 was charged twice on 3 March, and the café's card reader said no. Please refund 49.90 today!\n\n"
    "I wrote to billing last week, then called the bank, and was told that the second payment would be returned "
    "within two days. It wasn't. 日本語 is fine too, if that is easier for your team 😀\n"
)
LENGTH = 150
# The convolution's first steps, and both sides of each chunk edge.
POSITIONS = [0, 1, 2, 3, 4, 31, 62, 63, 64, 65, 66, 100, 127, 128, 129, LENGTH - 1]


def main(folder: str) -> None:
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    vocabulary = tokenizer.get_vocab_size()
    tokens = tokenizer.encode(TEXT * 3, add_special_tokens=False).ids[:LENGTH]
    model, loading = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    if loading["missing_keys"]:
        sys.exit(f"transformers found no weights for {loading['missing_keys']}")
    with torch.no_grad():
        logits = model(torch.tensor([tokens])).logits[0, :, :vocabulary]

    pick = random.Random(0)
    reads = []
    for position in POSITIONS:
        listed = logits[position].topk(4).indices.tolist() + pick.sample(range(vocabulary), 8)
        scores = logits[position].double().log_softmax(0)[listed].tolist()
        reads.append({"position": position, "listed": listed, "log_probabilities": [round(s, 5) for s in scores]})
    print(json.dumps({"transformers": transformers.__version__, "text": TEXT * 3, "tokens": tokens, "reads": reads}))


if __name__ == "__main__":
    main(sys.argv[1])
