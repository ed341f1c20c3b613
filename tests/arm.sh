#!/usr/bin/env bash
# Cross-compiles the file tests with all of itir for aarch64, and runs them under qemu-user. In the
# default mode both tiers must give the bits that they give on this machine.
#
#     tests/arm.sh [--release] [--no-run] [FILTER...]
#
# It needs Debian's qemu-user and g++-aarch64-linux-gnu, or their like.
set -euo pipefail
cd "$(dirname "$0")/.."

target=aarch64-unknown-linux-gnu
options=() filters=()
for argument; do
    if [[ $argument == --* ]]; then options+=("$argument"); else filters+=("$argument"); fi
done

# Without `rustup target add`, the standard library is built from conda-forge's copy of its source.
cross=(--target "$target" --target-dir target/arm)
settings=()
if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
    version=$(rustc --version | cut -d' ' -f2)
    source=$PWD/.env/rust-src-$version
    [ -d "$source" ] || micromamba create -q -y -p "$source" -c conda-forge --no-deps "rust-src=$version"
    settings=(RUSTC_BOOTSTRAP=1 "__CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library")
    cross+=(-Zbuild-std)
fi

bits=$(mktemp -d)
trap 'rm -rf "$bits"' EXIT
mkdir "$bits"/{here,arm}
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="env CXX=aarch64-linux-gnu-g++ qemu-aarch64 -L /usr/aarch64-linux-gnu"
for filter in "${filters[@]:-}"; do
    env "${settings[@]}" ITIR_BITS="$bits/arm" \
        cargo test -q --locked -p itir-tests --test files "${cross[@]}" "${options[@]}" -- "$filter"
done
[[ " $* " != *" --no-run "* ]] || exit 0

ITIR_BITS=$bits/here cargo test --locked --workspace --exclude itir-python --test files -q -- default::
compared=0
for results in "$bits"/arm/*; do
    cmp "$results" "$bits/here/${results##*/}"
    compared=$((compared + 1))
done
echo "The results of $compared tests have the same bits on both machines."
