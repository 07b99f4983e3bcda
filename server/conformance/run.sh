#!/usr/bin/env bash
# Tests bin/deg with jevcompat, the stock SDKs and a browser. It needs python3, micromamba and chromium (or CHROMIUM).
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"
tools=${DEG_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/deg}/conformance

# TypeSafe's JavaScript SDK compresses with zstd only from Node.js 22.15 on.
[[ -x $tools/node/bin/node ]] || micromamba create --yes --quiet --prefix "$tools/node" --channel conda-forge nodejs=22
[[ -x $tools/python/bin/pip ]] || python3 -m venv "$tools/python"
PATH=$tools/python/bin:$tools/node/bin:$PATH
pip install --quiet --disable-pip-version-check --requirement requirements.txt
npm ci --silent

../../build.sh
# The SDK is very large, and compiles in a fraction of the time unoptimised.
go -C openaigo test -c -vet=off -gcflags='github.com/openai/...=-N -l -dwarf=false' -o ../../../bin/openaigo.test
pytest -p no:cacheprovider --quiet "$@"
