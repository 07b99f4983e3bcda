"""Runs the programs under test."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = (ROOT / "tools/deg/VERSION").read_text().strip()
TICKET = "Order AB-1234 was charged twice."


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, input="", check=False)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


@contextmanager
def serving(*command: str | Path, env: Mapping[str, str]) -> Iterator[str]:
    """Gives the URL of a server. Later flags win, so it listens on loopback whatever the command says."""
    flags = ["--host=127.0.0.1", "--port=0"]
    with subprocess.Popen([*command, *flags], env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = []
            for line in server.stderr or []:
                log.append(line)
                if '"msg":"ready"' in line:
                    yield json.loads(line)["url"]
                    return
            raise AssertionError("".join(log))
        finally:
            server.kill()
