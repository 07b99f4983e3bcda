#!/usr/bin/env python3
"""Restarts two replicas in turn, behind Traefik and under load, and fails if a request is lost.

Nothing retries, so each request that a replica drops is counted. It needs bin/deg, bin/loadgen, and traefik on PATH.
"""

import argparse
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = HERE.parent / "bin"
PATIENCE_SECONDS = 120


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def healthy(address: str) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/health", timeout=5):
            return True
    except OSError:
        return False


class Program:
    """A process with its output in a file, which ends when the stack does."""

    def __init__(self, stack: ExitStack, *command: str | Path) -> None:
        self.log = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        self.process = stack.enter_context(subprocess.Popen(command, stdout=self.log, stderr=self.log))
        stack.callback(self.process.kill)

    def output(self) -> str:
        return Path(self.log.name).read_text()

    def wait_for(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{self.process.args!r} did not come up:\n{self.output()[-2000:]}")
            time.sleep(0.05)


class Replica(Program):
    def __init__(self, stack: ExitStack, model: str, address: str) -> None:
        flags = ["--model", model, "--port", address.split(":")[1], "--threads=1", "--drain-delay=2s"]
        super().__init__(stack, BIN / "deg", "serve", "--host=127.0.0.1", *flags)
        self.address = address
        self.wait_for(lambda: healthy(address))

    def answered(self) -> int:
        return self.output().count('"route":"/v1/fill","status":200')

    def wait_for_traffic(self) -> None:
        self.wait_for(lambda: self.answered() >= 10)


def restart_under_load(stack: ExitStack, model: str, stop: signal.Signals) -> dict[str, int]:
    front, *addresses = free_addresses(3)
    replicas = [Replica(stack, model, address) for address in addresses]

    routes = Path(stack.enter_context(tempfile.TemporaryDirectory()), "traefik-routes.yml")
    example = (HERE / "traefik-routes.yml").read_text()
    routes.write_text(example.replace("127.0.0.1:8791", addresses[0]).replace("127.0.0.1:8792", addresses[1]))
    flags = [f"--entrypoints.web.address={front}", f"--providers.file.filename={routes}"]
    Program(stack, "traefik", "--global.checknewversion=false", *flags).wait_for(lambda: healthy(front))

    load = Program(stack, BIN / "loadgen", f"--url=http://{front}", "--clients=8", "--duration=1h", "--json")
    for replica in replicas:
        replica.wait_for_traffic()
    for old in replicas:
        old.process.send_signal(stop)
        status = old.process.wait(PATIENCE_SECONDS)
        print(f"{old.address} answered {old.answered()} requests and ended with status {status}")
        Replica(stack, model, old.address).wait_for_traffic()
    load.process.send_signal(signal.SIGINT)
    load.process.wait(PATIENCE_SECONDS)
    report: dict[str, int] = json.JSONDecoder().raw_decode(load.output())[0]["runs"][0]
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a Hugging Face name or a folder")
    parser.add_argument("--kill", action="store_true", help="stop replicas with SIGKILL, to see what draining saves")
    arguments = parser.parse_args()
    os.environ["DEG_API_KEY"] = secrets.token_hex()
    with ExitStack() as stack:
        report = restart_under_load(stack, arguments.model, signal.SIGKILL if arguments.kill else signal.SIGTERM)
    lost = report["failed"] + report["refused"]
    print(f"{report['answered']} answered, {lost} lost", report.get("first_failure", ""))
    sys.exit(lost > 0)


if __name__ == "__main__":
    main()
