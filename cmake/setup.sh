# shellcheck shell=bash
# What examples/run, tests/run and .ci/run share. They source it from the repository's root.

# Installs those of the given Debian or Ubuntu packages that are missing.
install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get > /dev/null; then
    echo "No apt here, so these are taken to be installed already: $*" >&2
    return
  fi
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q "ok installed" ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Installs a build tool only where there is no command of its name, wherever that came from.
install_build_tools() {
  local tool missing=()
  for tool in cmake g++ make ninja; do
    command -v $tool > /dev/null || missing+=("${tool/ninja/ninja-build}")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# configure_build <CMake option>...    The examples and the tests share build/, and so the engine.
configure_build() {
  # Make would hold back every program's files until the engine is compiled.
  local generator=Ninja
  command -v ninja > /dev/null || generator="Unix Makefiles"
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-$generator} cmake -S . -B build "$@"
}

# run_ctest <build folder> <CTest option>...    Under the command in `launcher`, if there is one.
launcher=()
run_ctest() {
  # One more than there are cores, because many tests mostly sleep.
  "${launcher[@]}" ctest --test-dir "$1" --parallel $((CMAKE_BUILD_PARALLEL_LEVEL + 1)) \
    --output-on-failure --no-tests=error "${@:2}"
}

# The toolkit's installers leave nvcc off the PATH.
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
if ! command -v "${CUDACXX:-nvcc}" > /dev/null; then
  echo "nvcc was not found. Install the CUDA toolkit, or set CUDA_HOME to its folder." >&2
  exit 1
fi

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
