from pathlib import Path

import pytest
from programs import ROOT, run


@pytest.fixture(scope="session")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder: Path = tmp_path_factory.mktemp("model")
    run(ROOT / "build.sh", "go", "run", "./tools/synthetic", "tiny-llama", folder, cwd=ROOT)
    return folder
