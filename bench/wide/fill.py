"""Prints the milliseconds of each of the Python SDK's calls. features.go runs it."""

import json
import sys
import time

from deg.client import Deg

job = json.load(sys.stdin)
client = Deg(job["url"])
times: list[float] = []
for body in job["bodies"]:
    started = time.perf_counter()
    client.fill(**body)
    times.append(1000 * (time.perf_counter() - started))
print(times)
