#!/usr/bin/env bash
# Runs the NEON kernels' tests on a machine of another kind. It needs qemu-aarch64, from Debian's qemu-user.
#
# usage: neon_in_qemu.sh [TESTS]
set -euo pipefail
cd "$(dirname "$0")"
export GOOS=linux GOARCH=arm64 CGO_ENABLED=0
go vet .
# The oldest server CPU that has dot products, so that no later instruction goes unnoticed.
report=$(go test -count=1 -v -exec 'qemu-aarch64 -cpu neoverse-n1' -run "${1:-.}" .) || {
  echo "$report"
  exit 1
}
# Tests skip where they find no kernels, which must not pass for success.
grep -e '--- PASS: .*/neon' <<<"$report"
