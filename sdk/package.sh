#!/usr/bin/env bash
# Builds the Python wheel and the npm package into DIR. It needs python3 with pip, and npm.
set -euo pipefail
[[ $# == 1 ]] || {
  echo "usage: sdk/package.sh DIR" >&2
  exit 2
}
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")"

python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$out" ./python

# Files of an earlier build must not get into the package.
cd typescript
rm -rf dist
npm ci --silent --ignore-scripts --prefer-offline
npm run --silent prepare
npm pack --silent --ignore-scripts --pack-destination "$out" >/dev/null
