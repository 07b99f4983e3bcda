#!/usr/bin/env bash
# Trains deg-mini into OUT, from a folder of public training files (docs/deg-mini.md lists them). Run it again to resume.
set -euo pipefail
usage() {
  echo "usage: [RECORDS=N] $0 DATA OUT [--model MODEL] [--device DEVICE]" >&2
  exit 2
}
(($# >= 2)) || usage
data=$(realpath "$1") out=$(realpath --canonicalize-missing "$2") model=HuggingFaceTB/SmolLM2-135M-Instruct device=cpu
shift 2
while (($#)); do
  case $1:$# in
    *:1) usage ;;
    --model:*) model=$2 ;;
    --device:*) device=$2 ;;
    *) usage ;;
  esac
  shift 2
done
root=$(dirname "$(realpath "$0")")/../..
deg=${DEG:-$root/bin/deg}
work=$out.work

"$root/build.sh" go run ./tools/recipe --data "$data" --records "${RECORDS:-32000}" --out "$work"
[[ -e $work/first/deg.json ]] ||
  "$deg" train --model "$model" --device "$device" --data "$work/first.jsonl.gz" --general --epochs 1 --out "$work/first"
[[ -e $work/second/deg.json ]] ||
  "$deg" train --model "$work/first" --device "$device" --data "$work/second.jsonl.gz" --general --epochs 1 --learning-rate 0.0005 --out "$work/second"
[[ -e $work/last/deg.json ]] ||
  "$deg" train --model "$work/second" --device "$device" --data "$work/last.jsonl.gz" --general --epochs 1 --learning-rate 0.00025 --out "$work/last"
"$root/build.sh" go run ./tools/recipe --average "$work/second" --average "$work/last" --out "$work/mean"
"$deg" calibrate --model "$work/mean" --device "$device" --out "$out" "$work/spare.jsonl.gz"
