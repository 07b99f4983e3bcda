#!/usr/bin/env bash
# Trains deg-mini into OUT, from a folder of public training files (docs/deg-mini.md lists them). Run it again to resume.
# More arguments go to deg train, such as: --model Qwen/Qwen3.5-0.8B --device cuda
set -euo pipefail
if (($# < 2)); then
  echo "usage: $0 DATA OUT [deg train's flags]" >&2
  exit 2
fi
data=$(realpath "$1") out=$(realpath --canonicalize-missing "$2")
shift 2
root=$(dirname "$(realpath "$0")")/../..

mkdir -p "$out"
"$root/build.sh" go run ./tools/recipe --data "$data" --records 32000 --out "$out/mix.jsonl.gz"
DEG_MODEL=HuggingFaceTB/SmolLM2-135M-Instruct "${DEG:-$root/bin/deg}" train --data "$out/mix.jsonl.gz" --epochs 1 --out "$out" "$@"
rm "$out/mix.jsonl.gz"
