# Installation steps shared by ./setup, ./test and .ci/run, which source this from the repository's
# root. Each step does nothing when what it installs is there.

LLVM_VERSIONS=(22 21 20 19)

say() { printf '\n==> %s\n' "$*"; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if [[ $EUID -eq 0 ]]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo: $*"
  fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_offers() { [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]; }

update_apt_once() {
  [[ -z ${apt_updated:-} ]] || return 0
  command -v apt-get >/dev/null || die "this script is for Debian and Ubuntu; see README.md"
  say "Updating apt's package lists"
  # One unreachable third-party source need not keep the rest from installing.
  as_root apt-get update -qq || echo "warning: apt-get update failed; using the lists at hand" >&2
  apt_updated=yes
}

install_packages() {
  local package absent=()
  for package in "$@"; do
    is_installed "$package" || absent+=("$package")
  done
  [[ ${#absent[@]} -gt 0 ]] || return 0
  update_apt_once
  say "Installing with apt: ${absent[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${absent[@]}"
}

# Sets `llvm` to the newest version that is installed or that apt offers.
choose_llvm() {
  for llvm in "${LLVM_VERSIONS[@]}"; do
    is_installed "llvm-$llvm-dev" && return
    update_apt_once
    apt_offers "llvm-$llvm-dev" && return
  done
  die "apt offers none of LLVM ${LLVM_VERSIONS[*]}. Add the source from https://apt.llvm.org."
}

# g++ brings the C++ library's headers and the linker, which building the bridge needs.
install_llvm() { install_packages "clang-$1" "llvm-$1" "llvm-$1-dev" g++; }

make_venv() {
  [[ ! -x $1/bin/pip ]] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    die "passmgr needs Python 3.10 or later, and python3 is $(python3 --version)"
  say "Making $1"
  python3 -m venv "$1"
  # An older pip's commands import `re`, which each call of passmgr-cc would pay for.
  "$1/bin/pip" --quiet --disable-pip-version-check install 'pip>=25.2'
}

# Installs the checkout as plain Python, with the tests' Python packages, into the given folder.
install_editable() {
  make_venv "$1"
  ! cmp -s pyproject.toml "$1/pyproject.toml" || return 0
  say "Installing passmgr[test] as plain Python into $1"
  "$1/bin/pip" --quiet --disable-pip-version-check install --editable '.[test]'
  cp pyproject.toml "$1"
}

# Installs the project, with its compiled core, into .venv. The argument is "" or a list of extras
# such as "[test]".
install_project() {
  python3 -c 'import os, sys, sysconfig as s
sys.exit(not os.path.exists(s.get_paths()["include"] + "/Python.h"))' 2>/dev/null ||
    install_packages python3-dev
  install_packages gcc
  make_venv .venv
  # Compiling takes a minute or two, so the wheel is kept until the source changes.
  local wheels wheel pip=(.venv/bin/pip --quiet --disable-pip-version-check)
  wheels=build/wheels/$(source_hash)
  if [[ ! -d $wheels ]]; then
    say "Compiling passmgr"
    rm -rf build/wheels build/lib.* # setuptools would ship files that the source no longer has
    "${pip[@]}" wheel --no-deps --wheel-dir "$wheels.part" .
    mv "$wheels.part" "$wheels"
  fi
  wheel=$(echo "$wheels"/*.whl)
  say "Installing passmgr$1 and its Python dependencies into .venv"
  "${pip[@]}" install --no-deps --force-reinstall "$wheel"
  "${pip[@]}" install "$wheel$1"
}

source_hash() {
  {
    .venv/bin/python --version
    find passmgr plugins pipelines pyproject.toml setup.py -type f -not -name '*.pyc' -print0 |
      sort -z | xargs -0 sha256sum
  } | sha256sum | cut -c1-16
}

install_test_tools() {
  choose_llvm
  install_llvm "$llvm"
  local oldest=${LLVM_VERSIONS[-1]}
  is_installed "llvm-$oldest-dev" || update_apt_once
  if apt_offers "llvm-$oldest-dev"; then
    install_llvm "$oldest"
  fi
  install_packages "llvm-$llvm-tools" "lld-$llvm" "libclang-rt-$llvm-dev" git make cmake ninja-build \
    qemu-user g++-aarch64-linux-gnu g++-powerpc64le-linux-gnu g++-riscv64-linux-gnu \
    "libclc-$llvm" csmith libcsmith-dev valgrind nlohmann-json3-dev libeigen3-dev ccache rustc \
    libopenblas-dev # for the benchmarks: SCS does not tell pip its metadata without it
  install_browser
}

# For the report's tests. Ubuntu has Chromium only as a snap, which apt cannot install everywhere.
install_browser() {
  command -v chromium >/dev/null || command -v google-chrome >/dev/null || {
    update_apt_once
    if apt_offers chromium; then
      install_packages chromium
    else
      echo "warning: apt offers no chromium; install it or Chrome to test the report" >&2
    fi
  }
}
