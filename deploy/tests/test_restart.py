import re
import subprocess
import sys
from pathlib import Path

from programs import ROOT, run

SCRIPT = ROOT / "deploy/rolling_restart.py"


def test_a_rolling_restart_loses_no_request(model: Path) -> None:
    report = run(sys.executable, SCRIPT, model)
    assert report.count("ended with status 0") == 2
    assert re.search(r"^\d\d+ answered, 0 lost", report, re.MULTILINE)


def test_killed_replicas_do_lose_some(model: Path) -> None:
    done = subprocess.run([sys.executable, SCRIPT, model, "--kill"], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert re.search(r"answered, [1-9]\d* lost 502", done.stdout), done.stdout + done.stderr
