# shellcheck shell=bash
# Comes before a page's shell blocks, and gives the commands that they call. test_docs.py sets ROOT and URL.
set -euo pipefail

# Help is printed only once the flags and their values have been read.
parse() { "$ROOT/bin/$1" "${@:2}" --help >/dev/null || exit; }

# Whether any argument names a server other than the page's own.
names_a_peer() { [[ ${*//"$URL"/} == *://* ]]; }

# A server runs until the page starts another.
serve() {
  if [[ -n ${server:-} ]]; then kill "$server" && wait "$server"; fi
  : >serve.log
  "$ROOT/bin/deg" "$@" --host=127.0.0.1 --log-format=json --log-level=info 2>serve.log &
  server=$!
  until grep -q '"msg":"ready"' serve.log; do
    kill -0 "$server" 2>/dev/null || { cat serve.log >&2 && exit 1; }
    sleep 0.02
  done
}

deg() {
  if names_a_peer "$@"; then
    parse deg "$@"
  elif [[ $1 == serve ]]; then
    serve "$@"
  elif ! "$ROOT/bin/deg" "$@" 2>errors.log; then
    # Random weights may well fail a decision file's gate.
    grep -q 'above --max-clear-wrong' errors.log || { cat errors.log >&2 && exit 1; }
  fi
}

loadgen() {
  if names_a_peer "$@"; then parse loadgen "$@"; else "$ROOT/bin/loadgen" --url "$URL" "$@" --requests 2 || exit; fi
}

curl() {
  [[ $* != *"${URL#http://}"* ]] || command curl --silent --show-error --fail-with-body "$@" || exit
}

bin/deg() { deg "$@"; }
bin/loadgen() { loadgen "$@"; }
bin/deg-cuda() { parse deg "$@"; }

# The build has been done, so only what a command names is checked.
./build.sh() {
  case $* in
  "") ;;
  emulate\ *) parse deg "${@:2}" ;;
  "go run "*) [[ -d $ROOT/$3 ]] ;;
  *) grep -q "^  $1 " "$ROOT/build.sh" ;;
  esac || { echo "./build.sh $* names what does not exist" >&2 && exit 1; }
}

# These need a network, a cluster, a GPU or a long time. Other tests cover those that can run in CI.
for program in apt docker git go helm kubectl npm openssl pip rustup tar ./gpu-report; do
  eval "$program() { :; }"
done
for script in $(cd "$ROOT" && echo {bench,deploy,sdk,tools/recipe}/*.{sh,py}); do
  [[ ! -x $ROOT/$script ]] || eval "$script() { :; }"
done
