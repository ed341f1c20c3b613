#!/usr/bin/env bash
# Installs the last commit in each way that a user can, outside the checkout, and runs a program
# with each installation. It makes four release builds; CARGO_PROFILE_RELEASE_OPT_LEVEL=0 hurries them.
set -euo pipefail
url="file://$(git -C "$(dirname "$0")" rev-parse --show-toplevel)"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target} ITIR_CACHE_DIR=$work/cache
unset PYTHONPATH

git clone -q "$url" source
cp source/examples/diffusion.itir source/crates/driver/examples/smooth.rs .

# One step of diffusion moves an eighth of a spike to each of its neighbours.
cat > job.py << 'END'
import importlib.resources
import numpy as np
import itir

heat = np.zeros((5, 5))
heat[2, 2] = 8.0
np.save("heat.npy", heat)
itir.load("diffusion.itir").diffusion(heat, 0.125, 1)
assert heat[2].tolist() == [0, 1, 4, 1, 0], heat
assert (importlib.resources.files(itir) / "py.typed").is_file()
np.save("expected.npy", heat)
END

in_python() {
    "${PYTHON:-python3}" -m venv --clear venv
    venv/bin/pip install -q "$1"
    venv/bin/python job.py
}

echo "A wheel"
"${PYTHON:-python3}" -m pip wheel -q --no-deps --wheel-dir wheels ./source
rm -rf source
in_python wheels/*.whl

echo "pip install from git"
in_python "git+$url"

echo "cargo install from git"
cargo install -q --locked --git "$url" --root tools itir-cli
tools/bin/itir-check diffusion.itir > /dev/null
tools/bin/itir run diffusion.itir --arg heat=heat.npy --arg rate=0.125 --arg steps=1 --out out
venv/bin/python -c "import numpy as n; assert (n.load('out/heat.npy') == n.load('expected.npy')).all()"

echo "A Cargo dependency from git"
cargo new -q --vcs none user
mv smooth.rs user/src/main.rs
cd user
for crate in itir itir-infer itir-driver; do cargo add -q --git "$url" "$crate"; done
cargo run -q --release

echo "All four work."
