"""Prints decide_batch's tokens a second, at its default settings. main.go runs it."""

import json
import sys
import time

from deg.client import Deg

job = json.load(sys.stdin)
client = Deg(job["url"])
client.decide_batch(job["warm_up"], job["schema"])
started = time.perf_counter()
results = client.decide_batch(job["texts"], job["schema"], return_details=True)
print(sum(details.usage.input_tokens for details in results) / (time.perf_counter() - started))
