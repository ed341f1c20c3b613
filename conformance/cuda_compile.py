"""Compiles programs for a GPU with nvcc, which needs no GPU, and prints registers and spills.

    pip install -r conformance/requirements-cuda.txt
    python conformance/cuda_compile.py [--bin DIR] [--arch sm_90] [--strict] [--no-host] FILE...

`NVCC` names the compiler; by default it is that of the `nvidia-cuda-nvcc` package. A warning is a
failure.
"""

import argparse
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

KERNEL = re.compile(r"kernel_(\d+)ENS_.*?(\d+) bytes spill stores.*?Used (\d+) registers", re.S)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", metavar="FILE", help="or FILE::NAME, for one program")
    parser.add_argument("--bin", type=Path, default="target/debug", help="where itir is")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--strict", action="store_true", help="in the strict and checked modes")
    parser.add_argument("--no-host", action="store_true", help="stop after ptxas: twice as quick")
    options = parser.parse_args()
    itir = [options.bin / "itir", "compile", "--emit", "cuda"]
    compiler = [nvcc(), f"-arch={options.arch}", "-std=c++17", "-Werror=all-warnings", "-Xptxas=-v"]
    compiler += ["--fmad=false"]
    compiler += ["-cubin"] if options.no_host else ["-shared", "-Xcompiler=-fPIC,-Wall,-Wextra"]
    if options.strict:
        itir += ["--strict-fp", "--checked"]

    compiled = failed = 0
    print("| Program | Registers of each launch | Bytes spilled |\n|---|---|--:|")
    for file, _, chosen in (argument.partition("::") for argument in options.files):
        for name in [chosen] if chosen else programs(options.bin / "itir-check", file):
            try:
                report = build([*itir, file, f"--entry={name}"], compiler)
            except subprocess.CalledProcessError as error:
                failed += 1
                print(f"{file}::{name}: {error.stderr}", file=sys.stderr)
                continue
            compiled += 1
            kernels = sorted(tuple(map(int, found)) for found in KERNEL.findall(report))
            registers = ", ".join(str(kernel[2]) for kernel in kernels)
            print(f"| `{name}` | {registers} | {sum(k[1] for k in kernels)} |", flush=True)
    print(f"\n{compiled} compiled, {failed} failed")
    return failed > 0


def nvcc() -> str:
    """The compiler in `NVCC`, or else that of this Python environment."""
    if named := os.environ.get("NVCC"):
        return named
    files = importlib.metadata.files("nvidia-cuda-nvcc") or []
    return str(next(file for file in files if file.name == "nvcc").locate())


def programs(checker: Path, file: str) -> list[str]:
    """The names of the programs in a file of ITIR."""
    report = subprocess.run([checker, "--format=json", file], stdout=subprocess.PIPE).stdout
    items = json.loads(report).get("types", [])
    names = [item["label"] for item in items if item["kind"] == "program"]
    return names or sys.exit(f"{file} has errors or no program; name a stencil as FILE::NAME")


def build(itir: Sequence[str | Path], compiler: Sequence[str]) -> str:
    """Runs both commands, and returns the assembler's report."""
    with tempfile.TemporaryDirectory() as folder:
        source = f"{folder}/program.cu"
        for command in ([*itir, "-o", source], [*compiler, source, "-o", f"{folder}/program"]):
            report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return report


if __name__ == "__main__":
    sys.exit(main())
