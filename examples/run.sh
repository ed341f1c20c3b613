#!/usr/bin/env bash
# Builds the tools, then checks, compiles and runs an example on the arrays in examples/data.
# It needs Rust and g++. To save time it makes a debug build, which generates the same code.
#
#     examples/run.sh [diffusion|tridiagonal|divergence]
set -euo pipefail
cd "$(dirname "$0")/.."

example=${1:-diffusion}
case $example in
  diffusion) result=heat columns=9 scalars=(rate=0.2 steps=5) ;;
  tridiagonal) result=x columns=6 scalars=(cells=3 levels=6) ;;
  divergence) result=out columns=2 scalars=(vertices=9 levels=2) ;;
  *) echo "usage: $0 [diffusion|tridiagonal|divergence]" >&2; exit 2 ;;
esac

arguments=()
for scalar in "${scalars[@]}"; do arguments+=(--arg "$scalar"); done
for array in "examples/data/$example"/*.npy; do
  arguments+=(--arg "$(basename "$array" .npy)=$array")
done

tool() {
  printf '\n$ %s\n' "$*"
  cargo run --quiet --package itir-cli --bin "$1" -- "${@:2}"
}

cargo build --package itir-cli
mkdir -p out
tool itir-check "examples/$example.itir"
tool itir compile "examples/$example.itir" --emit cpp -o "out/$example.cpp"
tool itir run "examples/$example.itir" "${arguments[@]}" --out out

# The header of a small .npy file takes 128 bytes.
printf '\nout/%s.npy:\n' "$result"
od -A n -v -j 128 -t f8 "out/$result.npy" |
  LC_ALL=C awk -v columns="$columns" '{ for (i = 1; i <= NF; i++) printf "%9.3f%s", $i, ++n % columns ? "" : "\n" }'
