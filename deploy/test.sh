#!/usr/bin/env bash
# Tests the installed binary, the release's files, the docs' examples and links, the Helm chart and a rolling restart,
# on tiny checkpoints with random weights. It needs python3, npm, curl and micromamba. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/tests"
tools=${DEG_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/deg}/deploy

[[ -x $tools/bin/helm ]] ||
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge kubernetes-helm=4.2.0 traefik=3.7.1 fish=4.6.0 zsh=5.9
[[ -x $tools/python/bin/pip ]] || python3 -m venv "$tools/python"
PATH=$tools/python/bin:$PATH:$tools/bin
pip install --quiet --disable-pip-version-check --requirement requirements.txt

../../build.sh
pytest -p no:cacheprovider --quiet "$@"
