# shellcheck shell=bash
# The CUDA half of build.sh, which sources it and provides root, cache, fail, need, sources and use_cgo.
: "${root:?}" "${cache:?}"

cuda_sources=$root/kernels/cuda/src
emulator_sources=$root/kernels/emulator/src
cuda_packages=(./kernels/cuda/... ./kernels/emulator/... ./engine/cudatest/... ./bench/gpu/...)

# installed_toolkit: prints the folder of a CUDA 12 toolkit. gorgonia's cu does not compile against 13.
installed_toolkit() {
  local nvcc
  for nvcc in "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" "$(command -v nvcc)" "$cache/cuda-12.9/bin/nvcc"; do
    if [[ -x $nvcc && $("$nvcc" --version) == *"release 12."* ]]; then
      dirname "$(dirname "$nvcc")"
      return
    fi
  done
  return 1
}

# use_toolkit: finds or fetches the toolkit, and lets the go command find its headers and the driver's stub.
use_toolkit() {
  [[ $(uname -s) == Linux ]] || fail "the CUDA build needs Linux"
  if ! toolkit=$(installed_toolkit); then
    need micromamba "see https://mamba.readthedocs.io, or install a CUDA 12 toolkit and set CUDA_HOME"
    toolkit=$cache/cuda-12.9
    echo "build.sh: fetching the CUDA 12.9 compiler into $toolkit, once" >&2
    micromamba create --yes --quiet --prefix "$toolkit" --channel conda-forge \
      cuda-version=12.9 cuda-nvcc-impl cuda-driver-dev cuda-cuobjdump cuda-nvdisasm >&2
  fi
  toolkit_target=$toolkit/targets/$(uname -m | sed s/aarch64/sbsa/)-linux
  [[ -d $toolkit_target ]] || toolkit_target=$toolkit
  use_cgo
  export CGO_CFLAGS="\"-I$toolkit_target/include\" ${CGO_CFLAGS:--O2 -g}"
  export CGO_LDFLAGS="\"-L$toolkit_target/lib/stubs\" $CGO_LDFLAGS"
}

# digest WORDS FILE...: a short name for the words and the files' contents.
digest() { { echo "$1" && cat "${@:2}"; } | sha256sum | cut -c 1-16; }

# with_includes FILE: prints the file and those that it includes with quotes, so that an edit rebuilds only what it reaches.
with_includes() {
  local name folder
  echo "$1"
  sed -n 's/^#include "\(.*\)"$/\1/p' "$1" | while read -r name; do
    for folder in "$cuda_sources" "$cuda_sources/.." "$emulator_sources"; do
      [[ ! -e $folder/$name ]] || with_includes "$folder/$name"
    done
  done
}

# start COMMAND...: runs it in the background, once a core is free.
start() {
  while (($(jobs -pr | wc -l) >= $(nproc))); do wait -n || true; done
  "$@" &
}

# make_once TARGET COMMAND...: runs COMMAND -o TARGET unless that exists, keeping its messages in TARGET.log.
make_once() {
  [[ ! -e $1 ]] || return 0
  local partial=$1.$BASHPID
  if "${@:2}" -o "$partial" >"$partial.log" 2>&1; then
    mv "$partial.log" "$1.log" && mv "$partial" "$1"
  else
    cat "$partial.log" >&2 && rm -f "$partial.log"
  fi
}

# build_kernels: fills kernels/cuda/fatbin for the Go package to embed, and lists the compiler's logs in kernel_logs.
build_kernels() {
  local source name built version flags inputs targets=() names=()
  version=$("$toolkit/bin/nvcc" --version)
  mkdir -p "$cache/kernels" "$root/kernels/cuda/fatbin"
  for source in "$cuda_sources"/*.cu; do
    name=$(basename "$source" .cu)
    flags=(-std=c++17 -O3 -fmad=false -fatbin -Xptxas -v -gencode "arch=compute_90a,code=sm_90a")
    # sm_80 code also runs on sm_86 and sm_87, and its PTX on cards after Hopper.
    [[ $name == *wgmma ]] || flags+=(-gencode "arch=compute_80,code=[sm_80,sm_89,compute_80]")
    mapfile -t inputs < <(with_includes "$source")
    built=$cache/kernels/$name-$(digest "$version ${flags[*]}" "${inputs[@]}" "$cuda_sources"/{ptx/*,../abi.h}).fatbin
    targets+=("$built") names+=("$name")
    [[ -e $built ]] || start make_once "$built" "$toolkit/bin/nvcc" "${flags[@]}" -I "$cuda_sources/.." -I "$cuda_sources/ptx" "$source"
  done
  wait
  for built in "${!targets[@]}"; do
    name=$root/kernels/cuda/fatbin/${names[built]}.fatbin
    [[ -e ${targets[built]} ]] || fail "${names[built]}.cu did not compile"
    cmp --silent "${targets[built]}" "$name" || cp "${targets[built]}" "$name"
  done
  kernel_logs=("${targets[@]/%/.log}")
}

can_emulate() { [[ $(uname -sm) == "Linux x86_64" ]] && grep -qw avx2 /proc/cpuinfo; }

# use_emulator: builds the stand-in driver from the kernels' own source, and puts it on the library path.
use_emulator() {
  can_emulate || fail "the emulator needs Linux on x86-64 with AVX2"
  local source object folder flags inputs objects=() compiler=${CXX:-g++} version
  version=$("$compiler" --version)
  mkdir -p "$cache/emulator"
  for source in "$cuda_sources"/*.cu "$emulator_sources"/*.cc; do
    flags=(-std=c++17 -O3 -mavx2 -mfma -fPIC -fno-semantic-interposition -fno-strict-aliasing -fcf-protection=none -U_FORTIFY_SOURCE)
    # Kernels round only as written, and trap on a vector access that a device would refuse.
    [[ $source == *.cc ]] || flags+=(-O1 -ffp-contract=off -fsanitize=alignment -fsanitize-undefined-trap-on-error)
    mapfile -t inputs < <(with_includes "$source")
    object=$(digest "$version ${flags[*]}" "${inputs[@]}" "$cuda_sources/../abi.h" "$emulator_sources"/*.{h,cuh})
    object=$cache/emulator/${source##*/}-$object.o
    objects+=("$object")
    [[ -e $object ]] || start make_once "$object" "$compiler" "${flags[@]}" \
      -I "$cuda_sources/.." -I "$emulator_sources" -idirafter "$toolkit_target/include" -x c++ -c "$source"
  done
  wait
  folder=$cache/emulator/$(digest "${objects[*]}" /dev/null)
  mkdir -p "$folder"
  make_once "$folder/libcuda.so.1" "$compiler" -shared -Wl,-soname,libcuda.so.1,-Bsymbolic,-z,defs "${objects[@]}"
  [[ -e $folder/libcuda.so.1 ]] || fail "the emulator did not compile"
  # Timing tiles would only waste time here. The last variable is what tests require, and renews their cached results.
  export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} DEG_CUDA_TUNE=${DEG_CUDA_TUNE:-false} DEG_EMULATOR=$folder
}

build_cuda() {
  use_toolkit
  build_kernels
  go -C "$root" build -tags cuda -o bin/deg-cuda ./tools/deg
}

test_cuda() {
  use_toolkit
  build_kernels
  use_emulator
  (($#)) || set -- "${cuda_packages[@]}"
  go test -tags cuda "$@"
}

# test_cuda_if_possible: for ./build.sh test, which must also pass where CUDA cannot be built.
test_cuda_if_possible() {
  if can_emulate && { installed_toolkit || command -v micromamba; } >/dev/null; then
    test_cuda
  else
    echo "build.sh: skipping the CUDA tests, which need Linux on x86-64 with AVX2, and micromamba or a CUDA 12 toolkit" >&2
  fi
}

# show_registers: prints each kernel's registers on each architecture. It fails on a spill or other local memory, and
# on any warning, which includes wgmma instructions that had to be serialised.
show_registers() {
  use_toolkit
  build_kernels
  awk '
    /Compiling entry function/ { split($0, quoted, "\047") }
    /bytes stack frame/ { local = $1 + $5 + $9; bad += local > 0 }
    /Used [0-9]+ registers/ { printf "%-20s %-7s %4d registers%s\n", quoted[2], quoted[4], $5, local ? ", SPILLS" : "" | "sort" }
    /warning|Potential Performance Loss/ { print; bad++ }
    END { exit bad > 0 }' "${kernel_logs[@]}" || fail "a kernel spills registers or has a warning"
}

lint_cuda() {
  PATH=$cache/lint/bin:$PATH
  local how="micromamba create -p $cache/lint -c conda-forge --file .ci/linters.txt"
  need golangci-lint "$how" clang-format "$how" cppcheck "$how"
  show_registers >/dev/null || show_registers
  golangci-lint run --build-tags cuda ./engine "${cuda_packages[@]}"
  sources 'kernels/cuda/*.'{cu,cuh,h} 'kernels/emulator/*.'{cc,cuh,h} | xargs clang-format --dry-run --Werror
  cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --inline-suppr --language=c++ --std=c++17 \
    -I kernels/cuda -I "$emulator_sources" "$cuda_sources"/*.cu "$emulator_sources"/*.cc
}

cuda_command() {
  case ${1:-build} in
  build) build_cuda ;;
  test) test_cuda "${@:2}" ;;
  lint) lint_cuda ;;
  registers) show_registers ;;
  report)
    use_toolkit
    build_kernels
    go build -tags cuda -ldflags=-s -o bin/deg-cuda ./tools/deg
    go build -tags cuda -ldflags=-s -o bin/gpu-report ./bench/gpu
    mkdir -p dist
    tar --create --gzip --file dist/gpu-report.tar.gz --directory bin deg-cuda gpu-report
    ;;
  *) fail "unknown command: cuda $1; see ./build.sh help" ;;
  esac
}

emulate() {
  build_cuda
  use_emulator
  DEG_DEVICE=${DEG_DEVICE:-cuda} exec "$root/bin/deg-cuda" "$@"
}
