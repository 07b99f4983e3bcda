# shellcheck shell=bash
# The install and dist commands of build.sh, which sources this and provides root, cache, fail, need and use_cgo.
: "${root:?}" "${cache:?}"

# licences_in TITLE DIR: prints the licence files of one library. Those of a C library inside it lie one level down.
licences_in() {
  printf '\n======== %s\n' "$1"
  find "$2" -maxdepth 2 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) ! -name '*.go' |
    sort | while read -r file; do
    printf '\n-------- %s\n\n' "${file#"$2"/}"
    cat "$file"
  done
}

# rust_licences: prints those of the tokenizer's crates. Like its library they are kept, so Rust is needed only once.
rust_licences() (
  sum=$(cksum <"$root/engine/tokenizer/native/Cargo.lock")
  kept=$cache/crate-licences-${sum%% *}.txt
  if [[ ! -e $kept ]]; then
    need cargo "install Rust from https://rustup.rs"
    mkdir -p "$cache"
    work=$(mktemp -d "$cache/work.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    mkdir "$work/src" && touch "$work/src/lib.rs"
    cp "$root"/engine/tokenizer/native/Cargo.{toml,lock} "$work"
    cargo tree --quiet --locked --manifest-path "$work/Cargo.toml" --edges normal,no-proc-macro --no-dedupe \
      --prefix none --format '{p} {l}' | tail -n +2 | sort -u | while read -r name version licence; do
      folders=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$name-${version#v}")
      licences_in "Rust crate $name $version ($licence)" "${folders[0]}"
    done >"$work/licences"
    mv "$work/licences" "$kept"
  fi
  cat "$kept"
)

# write_notices DIR: deg's licence and notices, and the licence of all that is linked into it.
write_notices() (
  use_cgo
  mkdir -p "$1"
  cp "$root"/{LICENSE,NOTICE} "$1"
  {
    echo "The licences of the libraries that are linked into deg."
    licences_in "Go" "$(go env GOROOT)/src/vendor/golang.org/x/sys" # the same text, which some packagers leave out of GOROOT
    go -C "$root" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./tools/deg |
      sort -u | while read -r module folder; do licences_in "Go module $module" "$folder"; done
    rust_licences
  } >"$1/THIRD_PARTY_LICENSES"
)

# build_release FILE: deg without its symbol table. Stack traces do not need one.
build_release() (
  use_cgo
  go -C "$root" build -ldflags=-s -o "$1" ./tools/deg
)

# absolute DIR: makes the folder and prints its whole path.
absolute() { mkdir -p "$1" && cd "$1" && pwd; }

install_deg() {
  local prefix=$HOME/.local bin
  ((EUID != 0)) || prefix=/usr/local
  prefix=${PREFIX:-$prefix}
  if ! bin=$(absolute "${DESTDIR:-}$prefix/bin") || [[ ! -w $bin ]]; then
    fail "cannot write to ${DESTDIR:-}$prefix/bin; set PREFIX to a folder of your own"
  fi
  build_release "$bin/deg"
  write_notices "${DESTDIR:-}$prefix/share/doc/deg"
  echo "build.sh: installed $bin/deg" >&2
  [[ -n ${DESTDIR:-} || :$PATH: == *":$bin:"* ]] || echo "build.sh: add $bin to PATH" >&2
}

build_dist() (
  need go "install Go from https://go.dev/dl" sha256sum "install coreutils"
  out=$(absolute "${1:-$root/dist}")
  name=deg-$(<"$root/tools/deg/VERSION")-$(go env GOOS)-$(go env GOARCH)
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  build_release "$work/$name/deg"
  write_notices "$work/$name"
  cp -R "$root"/{README.md,CHANGELOG.md,docs,examples} "$work/$name"
  mkdir "$work/$name/deploy" && cp -R "$root"/deploy/{chart,traefik-routes.yml} "$work/$name/deploy"
  tar -czf "$out/$name.tar.gz" --owner=0 --group=0 -C "$work" "$name"
  "$root/sdk/package.sh" "$out"
  # Archives for other platforms may be there from earlier runs, and get their sums too.
  cd "$out" || exit
  sha256sum -- *.tar.gz *.whl *.tgz | tee SHA256SUMS
)
