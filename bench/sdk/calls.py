"""Times the Python SDK's calls beside http.client's. main.go runs it."""

import json
import sys
import time
from collections.abc import Callable
from http.client import HTTPConnection
from statistics import median

from deg.client import Deg

job = json.load(sys.stdin)
client, connection = Deg(job["url"]), HTTPConnection(job["url"].removeprefix("http://"))


def timed(call: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def compare(name: str, route: str, call: Callable[[], object]) -> dict[str, object]:
    body = json.dumps(job[route], separators=(",", ":")).encode()

    def raw() -> None:
        connection.request("POST", f"/v1/{route}", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        assert response.read() and response.status == 200

    pairs = [(timed(raw), timed(call)) for _ in range(job["calls"] * 3 // 2)][-job["calls"] :]
    added, cpu = (median(sdk[clock] - plain[clock] for plain, sdk in pairs) for clock in (0, 1))
    return {"name": f"Python {name}", "raw": median(plain[0] for plain, _ in pairs), "added": added, "cpu": cpu}


text, schema = job["fill"]["context"], job["fill"]["schema"]
rows = [
    compare("fill", "fill", lambda: client.fill(**job["fill"])),
    compare("systemone", "systemone", lambda: client.systemone(**job["systemone"])),
    compare("decisions.create", "decisions", lambda: client.decisions.create(**job["decisions"])),
    compare("decide, with details", "fill", lambda: client.decide(text, schema, return_details=True)),
]
json.dump(rows, sys.stdout)
