#!/usr/bin/env bash
# Builds and runs the examples in Rust, C++ and Fortran, with warnings as errors.
# It needs cmake, make, g++, clang++ with OpenMP, and gfortran.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo run --quiet --locked --example smooth
cargo build --quiet --locked --bin itir
itir=$(realpath "${CARGO_TARGET_DIR:-target}/debug/itir")
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
export CXXFLAGS="-Wall -Wextra -Werror" FFLAGS="-Wall -Wextra -Werror"

for compiler in g++ clang++; do
    CXX=$compiler cmake --log-level=warning -S examples/embedding/cpp -B "$build/$compiler" -DITIR="$itir"
    cmake --build "$build/$compiler" -- --silent
    "$build/$compiler/solve"
done
make --silent -C examples/embedding/fortran ITIR="$itir" BUILD="$build/fortran" run
