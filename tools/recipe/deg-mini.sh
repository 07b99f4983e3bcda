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
recipe() { "$root/build.sh" go run ./tools/recipe --data "$data" "$@"; }

mkdir -p "$work"
recipe --records "${RECORDS:-32000}" --out "$work/mix.jsonl.gz" --spare "$work/spare.jsonl.gz"
recipe --records $((${RECORDS:-32000} / 20)) --add made_support=$((${RECORDS:-32000} / 25)) --out "$work/support.jsonl.gz"
[[ -e $work/first/deg.json ]] ||
  "$deg" train --model "$model" --device "$device" --data "$work/mix.jsonl.gz" --epochs 1 --out "$work/first"
# A short second stage teaches what is implied, and fields that have only a name. Over half of it repeats the first.
[[ -e $work/second/deg.json ]] ||
  "$deg" train --model "$work/first" --device "$device" --data "$work/support.jsonl.gz" --epochs 1 --learning-rate 0.0002 --out "$work/second"
"$deg" calibrate --model "$work/second" --device "$device" --out "$out" "$work/spare.jsonl.gz"
