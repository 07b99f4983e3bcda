#!/usr/bin/env bash
# Builds both SDKs' packages, installs them, and tests them against bin/deg on a tiny checkpoint with random weights.
# usage: sdk/test.sh [python] [typescript]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tools=${DEG_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/deg}/sdk
work=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2>/dev/null || true; rm -rf "$work"' EXIT

# serve VARIABLE FLAGS...: starts a server on a free port, and exports its URL.
serve() {
  local log=$work/$1.log url=
  : >"$log"
  env -i "$root/bin/deg" serve --model "$work/model" --port 0 --threads 1 "${@:2}" 2>"$log" &
  servers+=($!)
  until [[ $url ]]; do
    kill -0 $! 2>/dev/null || { cat "$log" >&2 && exit 1; }
    sleep 0.05
    url=$(sed -n 's/.*"msg":"ready","url":"\([^"]*\)".*/\1/p' "$log")
  done
  export "$1=$url"
}

test_python() {
  [[ -x $tools/python/bin/pip ]] || python3 -m venv "$tools/python"
  local install=("$tools/python/bin/pip" install --quiet --disable-pip-version-check)
  "${install[@]}" --requirement "$root/sdk/python/tests/requirements.txt"
  "${install[@]}" --force-reinstall --no-index "$work"/*.whl
  "$tools/python/bin/pytest" -p no:cacheprovider --quiet -W error "$root/sdk/python/tests"
}

# The tests are compiled against the installed package, so its type declarations are tested too.
test_typescript() (
  cp -R "$root/sdk/typescript/test" "$work/typescript"
  cd "$work/typescript"
  echo '{"type": "module"}' >package.json
  npm install --silent --offline --no-audit "$work"/*.tgz
  ln -s "$root"/sdk/typescript/node_modules/{zod,@types} node_modules
  awk '/^```/ { code = $0 == "```ts"; next } code' "$root/docs/sdks.md" | sed "s|http://127.0.0.1:8790|$SDK_TEST_URL|" >manual.ts
  "$root/sdk/typescript/node_modules/.bin/tsc"
  SDK_TEST_ROOT=$root node --experimental-vm-modules --no-warnings --test --test-reporter=spec ./*.test.js
)

(($#)) || set -- python typescript
"$root/build.sh"
(cd "$root" && ./build.sh go run ./tools/synthetic tiny-llama "$work/model")
"$root/sdk/package.sh" "$work"
export SDK_TEST_KEY=test-key PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
serve SDK_TEST_URL
serve SDK_TEST_STRICT_URL --api-key $SDK_TEST_KEY --max-context-tokens 512 --max-batch-items 8 --max-queued-work 64
for language; do "test_$language"; done
