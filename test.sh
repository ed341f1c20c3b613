#!/usr/bin/env bash
# Runs all tests. What they need beyond Rust and a C++ compiler goes into .env/.
# Python 3.12 or later comes from $PYTHON, or else from conda-forge through micromamba.
set -euo pipefail
cd "$(dirname "$0")"

if [ ! -x .env/tools/bin/uv ]; then
    if [ -z "${PYTHON:-}" ]; then
        if ! command -v micromamba > /dev/null; then
            echo "test.sh: set PYTHON to a Python 3.12 or later, or install micromamba" >&2
            exit 2
        fi
        micromamba create -q -y -p "$PWD/.env/python" -c conda-forge python=3.12
        PYTHON=.env/python/bin/python
    fi
    "$PYTHON" -m venv .env/tools
    .env/tools/bin/pip install -q uv maturin
fi
export PATH="$PWD/.env/tools/bin:$PATH"
export ITIR_CACHE_DIR="$PWD/.env/cache"
# Without bytecode, each process needs seconds to import GT4Py.
unset PYTHONDONTWRITEBYTECODE

cargo test --locked --workspace --exclude itir-python

rm -rf .env/wheel
maturin build --locked --profile dev --out .env/wheel

# Runs some tests, or all, in the environment of this name.
test_in() {
    local name=$1
    uv venv -q --allow-existing --python .env/tools/bin/python ".env/$name"
    uv pip install -q --python ".env/$name" --upgrade --reinstall-package itir \
        -r "python/tests/requirements-$name.txt" .env/wheel/*.whl
    ".env/$name/bin/python" -m pytest -q --numprocesses auto --maxprocesses 8 "${@:2}"
}

test_in newest
# ICON4Py pins GT4Py 1.2.1, so the tests that use either of them also run there.
test_in icon $(grep -lE 'itir\.gt4py|icon4py|icon_' python/tests/test_*.py)
