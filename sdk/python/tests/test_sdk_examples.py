"""The examples, and the code in the manual, run as users would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def run(*arguments: str | Path) -> str:
    # The example must not send traces anywhere, whatever the environment says.
    return subprocess.run([sys.executable, *arguments], env={}, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_langchain() -> None:
    printed = run(ROOT / "sdk/python/examples/langchain_router.py", os.environ["SDK_TEST_URL"])
    assert re.fullmatch(r"((ask a person|send to \w+)\n){2}", printed)


def test_the_manual() -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sdks.md").read_text(), re.DOTALL)
    assert "AB-1234" in run("-c", "".join(blocks).replace("http://127.0.0.1:8790", os.environ["SDK_TEST_URL"]))


def test_only_the_standard_library_is_imported() -> None:
    script = "import sys; before = {*sys.modules}; import deg; print(*{*sys.modules} - before)"
    packages = {module.partition(".")[0] for module in run("-c", script).split()}
    assert packages - sys.stdlib_module_names == {"deg"}
