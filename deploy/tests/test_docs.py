"""Runs each page's shell blocks in order in a scratch folder, with tiny models under the real ones' names.

A block that needs more than docs_prelude.sh gives it has `<!-- not run: REASON -->` on the line above. Its deg
commands are still parsed.
"""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from programs import ROOT, run, serving

MARKDOWN = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=6)
PAGES = [str(page.relative_to(ROOT)) for folder in ("", "docs", "examples") for page in (ROOT / folder).glob("*.md")]
MANUAL = ["README.md", *(page for page in PAGES if page.startswith("docs/"))]
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHECKPOINTS = {SMOLLM2: "tiny-llama", "Qwen/Qwen3.5-0.8B": "tiny-qwen35"}
# Pages use these without making them.
TUNED_MODELS = ("deg-mini", "triage", "invoices")
# Nothing else is on the PATH, so a new block cannot act on this machine by surprise.
PROGRAMS = ("cat", "cp", "curl", "grep", "head", "mkdir", "sleep", "sort", "tail", "wc")


def tokens(page: Path) -> list[Token]:
    parsed: list[Token] = MARKDOWN.parse(page.read_text())
    return parsed


def parse_only(block: str) -> Iterator[str]:
    command = re.compile(r"(?:^|[ /])(deg|loadgen)(?:-cuda)? ([a-z-].*)", re.MULTILINE)
    for program, rest in command.findall(block.replace("\\\n", " ")):
        arguments = shlex.split(re.split(r" (?:[<>|]|&&) ", rest)[0], comments=True)
        yield shlex.join(["parse", program, *arguments])


def script_of(page: Path) -> str:
    lines: list[str] = []
    for above, block in pairwise(tokens(page)):
        if block.type == "fence" and block.info in ("sh", "bash", "shell"):
            lines += parse_only(block.content) if above.content.startswith("<!-- not run:") else [block.content]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Has the programs, the checkpoints in a hub cache, and a tuned model."""
    folder: Path = tmp_path_factory.mktemp("home")
    (folder / "bin").mkdir()
    for name, path in {"python3": sys.executable, **{name: shutil.which(name) for name in PROGRAMS}}.items():
        assert path, f"{name} is not installed"
        (folder / "bin" / name).symlink_to(path)
    for name, tiny in CHECKPOINTS.items():
        cached, commit = folder / "hub" / f"models--{name.replace('/', '--')}", "0" * 40
        run(ROOT / "build.sh", "go", "run", "./tools/synthetic", tiny, cached / "snapshots" / commit, cwd=ROOT)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(commit)
    data = ("--schema", ROOT / "examples/ticket.json", "--data", ROOT / "examples/tickets.csv")
    run(ROOT / "bin/deg", "train", "-m", SMOLLM2, "--general", *data, "-o", folder / "tuned", env=environment(folder))
    return folder


def environment(home: Path) -> dict[str, str]:
    quick = {"DEG_THREADS": "1", "DEG_EPOCHS": "1"}
    return {"PATH": f"{home}/bin", "HF_HOME": str(home), "HF_HUB_OFFLINE": "1", "ROOT": str(ROOT), **quick}


def furnish(scratch: Path, home: Path, script: str) -> None:
    shutil.copytree(ROOT / "examples", scratch / "examples")
    (scratch / "data").mkdir()  # the --data of deg bench must exist
    for example in filter(Path.is_file, (ROOT / "examples").iterdir()):
        shutil.copy(example, scratch)
    for name in TUNED_MODELS:
        if not re.search(rf"(--out|-o) {name}\s", script):
            shutil.copytree(home / "tuned", scratch / name)


def run_script(script: str, scratch: Path, home: Path) -> tuple[int, str]:
    furnish(scratch, home, script)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = re.sub(r"(127\.0\.0\.1|localhost):8790", f"127.0.0.1:{port}", script)
    script = re.sub(r"(?<=[ =])deg-mini(?=\s)", "./deg-mini", script)
    script = re.sub(r" &$", "", script, flags=re.MULTILINE)
    if re.search(rf"loadgen|:{port}", script):
        script = f"serve serve --model {SMOLLM2}\n{script}"
    prelude = Path(__file__).with_name("docs_prelude.sh").read_text()
    env = {**environment(home), "URL": f"http://127.0.0.1:{port}", "DEG_PORT": str(port)}
    command = [shutil.which("bash") or "bash", "-c", f"{prelude}\nset -v\n{script}"]
    log = scratch / "page.log"
    with log.open("w") as out:
        shell = subprocess.Popen(
            command, cwd=scratch, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, process_group=0
        )
    try:
        return shell.wait(timeout=600), log.read_text(errors="replace")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # the page's server


@pytest.mark.parametrize("page", [page for page in MANUAL if script_of(ROOT / page)])
def test_shell_blocks(page: str, home: Path, tmp_path: Path) -> None:
    status, log = run_script(script_of(ROOT / page), tmp_path, home)
    assert status == 0, log[-3000:]


@pytest.mark.parametrize(
    "block",
    [
        "```sh\ndeg plan --schema absent.json && echo\ndeg version\n```",
        "```sh\ncurl 127.0.0.1:8790/v1/fill -d '{}' | head\n```",
        "```sh\n./build.sh go run ./bench/absent\n```",
        "<!-- not run: a peer -->\n```sh\nKEY=k bin/deg eval --absent a.jsonl\n```",
    ],
)
def test_a_wrong_block_fails(block: str, home: Path, tmp_path: Path) -> None:
    (tmp_path / "page.md").write_text(f"# Title\n\n{block}\n")
    status, log = run_script(script_of(tmp_path / "page.md"), tmp_path, home)
    assert status != 0 and re.search("absent.json: no such|missing_field|does not exist|unknown flag", log), log


@pytest.mark.parametrize("page", PAGES)
def test_links(page: str) -> None:
    source, broken = ROOT / page, []
    for link in (child for token in tokens(source) for child in token.children or []):
        address = urlsplit(str(link.attrGet("href") or link.attrGet("src") or ""))
        target = source.parent / unquote(address.path) if address.path else source
        if address.scheme:
            continue
        if not target.exists() or address.fragment and address.fragment not in anchors(target):
            broken.append(address.geturl())
    assert not broken


def anchors(page: Path) -> set[object]:
    return {token.attrGet("id") for token in tokens(page) if token.type == "heading_open"}


def test_replay_compares_likeliest_answers(model: Path, tmp_path: Path) -> None:
    """A server agrees with its own replies, and differs once their probabilities are negated."""
    replay = (sys.executable, ROOT / "examples/replay.py")
    requests = [json.loads(line)["request"] for line in (ROOT / "examples/traffic.jsonl").read_text().splitlines()]
    with serving(ROOT / "bin/deg", "serve", "-m", model, "--threads=1", env={}) as url:
        lines = []
        for request in requests:
            route = f"{url}/v1/{'decisions' if 'input' in request else 'systemone'}"
            response = json.loads(
                run("curl", "--silent", route, "--data", json.dumps(request), env={"PATH": os.defpath})
            )
            lines.append(json.dumps({"request": request, "response": response}))
        own = "\r\n".join([*lines, '{"request": {"state": "No questions."}, "response": {}}'])
        turned = re.sub(r'("noul": |"probability": |"(?:billing|technical|sales)": )0\.', r"\1-0.", own)
        (tmp_path / "own").write_text(own, "utf-8-sig")
        (tmp_path / "turned").write_text(turned)
        table = run(*replay, url, tmp_path / "own", env={})
        differences = run(*replay, url, tmp_path / "turned", "--differences", env={}).splitlines()
    assert re.search(r"^all +12/12 ", table, re.MULTILINE) and "6 requests answered and 1 refused" in table
    assert [json.loads(line)["question"] for line in differences].count("desk") == 6
