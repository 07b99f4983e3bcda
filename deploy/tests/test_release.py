"""What users get: an installed binary and the files of dist, run away from the checkout with nothing on PATH."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from programs import ROOT, TICKET, VERSION, run, serving

NO_TOOLS = {"PATH": "/nonexistent"}
SCHEMA = (ROOT / "examples/ticket.json").read_text()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder: Path = tmp_path_factory.mktemp("install")
    run(ROOT / "build.sh", "install", env={**os.environ, "PREFIX": "relative"}, cwd=folder)
    return folder / "relative"


@pytest.fixture(scope="module")
def dist(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder: Path = tmp_path_factory.mktemp("with a space")
    run(ROOT / "build.sh", "dist", folder)
    return folder


@pytest.fixture(scope="module")
def unpacked(dist: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder: Path = tmp_path_factory.mktemp("unpacked")
    (archive,) = dist.glob(f"deg-{VERSION}-*.tar.gz")
    run("tar", "-xzf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


def assert_filled(printed: str) -> None:
    value = json.loads(printed)
    assert list(value) == json.loads(SCHEMA)["required"]
    assert value["order_id"] in TICKET


def test_the_installed_binary_fills(prefix: Path, model: Path) -> None:
    assert_filled(run(prefix / "bin/deg", "fill", "-m", model, "-s", SCHEMA, TICKET, env=NO_TOOLS, cwd=prefix))


def test_the_archive_fills_its_own_example(unpacked: Path, model: Path) -> None:
    assert_filled(run("./deg", "fill", "-m", model, "-s", "examples/ticket.json", TICKET, env=NO_TOOLS, cwd=unpacked))


def test_the_wheel_fills(dist: Path, unpacked: Path, model: Path, tmp_path: Path) -> None:
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path, *dist.glob("*.whl"))
    program = """
import json, sys
from deg.client import Deg
print(json.dumps(Deg(sys.argv[1]).decide(sys.argv[2], schema=json.loads(sys.argv[3]))))"""
    with serving(unpacked / "deg", "serve", "-m", model, env=NO_TOOLS) as url:
        assert_filled(run(sys.executable, "-c", program, url, TICKET, SCHEMA, env=NO_TOOLS, cwd=tmp_path))


def test_the_npm_package_fills(dist: Path, unpacked: Path, model: Path, tmp_path: Path) -> None:
    run("npm", "install", "--offline", "--no-audit", "--prefix", tmp_path, *dist.glob("*.tgz"))
    program = """
import { Deg } from 'deg';
const [url, context, schema] = process.argv.slice(1);
console.log(JSON.stringify((await new Deg(url).fill({ context, schema: JSON.parse(schema) })).value));"""
    node = [shutil.which("node") or "node", "--input-type=module", "--eval", program]
    with serving(unpacked / "deg", "serve", "-m", model, env=NO_TOOLS) as url:
        assert_filled(run(*node, url, TICKET, SCHEMA, env=NO_TOOLS, cwd=tmp_path))


def test_every_file_has_its_checksum(dist: Path) -> None:
    checked = re.findall(r"^(.*): OK$", run("sha256sum", "--check", "SHA256SUMS", cwd=dist), re.MULTILINE)
    assert {*checked, "SHA256SUMS"} == {file.name for file in dist.iterdir()}


def test_every_package_has_the_one_version(dist: Path) -> None:
    assert all(file.name.startswith(f"deg-{VERSION}") for file in dist.glob("deg-*"))
    assert f"deg-{VERSION}.tgz" in (ROOT / "docs/sdks.md").read_text()


def test_licences_go_with_the_binary(prefix: Path, unpacked: Path) -> None:
    modules = re.findall(r"^\tdep\t(\S+)\t(\S+)", run("go", "version", "-m", unpacked / "deg"), re.MULTILINE)
    assert modules
    for folder in prefix / "share/doc/deg", unpacked:
        assert "Apache License" in (folder / "LICENSE").read_text()
        assert "SmolLM2" in (folder / "NOTICE").read_text()
        licences = (folder / "THIRD_PARTY_LICENSES").read_text()
        assert "-------- oniguruma/COPYING" in licences
        for name, version in modules:
            assert f"Go module {name}@{version}\n\n-------- " in licences


@pytest.mark.parametrize("argument", ["version", "--version"])
def test_version(prefix: Path, argument: str) -> None:
    assert run(prefix / "bin/deg", argument, env={"DEG_VERSION": "another"}).startswith(f"deg {VERSION} (")


def test_each_command_has_examples_that_it_accepts(prefix: Path, tmp_path: Path) -> None:
    deg = prefix / "bin/deg"
    (tmp_path / "data").mkdir()  # the --data of deg bench must exist
    commands = set(re.findall(r"^  ([a-z]+) ", run(deg, "--help"), re.MULTILINE)) - {"version", "completion"}
    assert "fill" in commands
    for command in commands:
        text = run(deg, command, "--help").replace("\\\n", " ")
        examples = re.findall(rf"^    (?:.* )?deg ({command} .*)", text, re.MULTILINE)
        assert examples, f"deg {command} --help has no example"
        for example in examples:
            # Help is printed only once the flags and their values have been read.
            run(deg, *shlex.split(re.split(r" [<>|] ", example)[0], comments=True), "--help", cwd=tmp_path)


# Each sets completion up as the docs say, then asks what the shell registered to complete $1.
ASK_SHELL = {
    "bash": 'source <(deg completion -c bash); set -- "$1" $(complete -p deg); COMP_LINE=$1 eval "${@: -2:1}"',
    "zsh": "autoload compinit; compinit -uD; source <(deg completion -c zsh); COMP_LINE=$1 ${${=_comps[deg]}[-1]}",
    "fish": "deg completion -c fish | source; complete -C $argv[2]",
}


@pytest.mark.parametrize("shell", ASK_SHELL)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("deg ser", "serve"), ("deg fill --sch", "--schema"), ("deg serve --log-format t", "text")],
)
def test_completion(prefix: Path, tmp_path: Path, shell: str, typed: str, offered: str) -> None:
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": str(tmp_path)}
    assert run(shutil.which(shell) or shell, "-c", ASK_SHELL[shell], shell, typed, env=env).split() == [offered]
