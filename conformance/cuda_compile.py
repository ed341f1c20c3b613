"""Compiles programs for a GPU with nvcc, which needs no GPU, and prints registers and spills.

    python conformance/cuda_compile.py [--itir PATH] [--arch sm_90] [--strict] FILE...

`NVCC` names the compiler; by default it is that of the `nvidia-cuda-nvcc` package. A warning is a
failure.
"""

import argparse
import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="each holds one program")
    parser.add_argument("--itir", default="target/debug/itir", help="the command")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--strict", action="store_true", help="in the strict and checked modes")
    options = parser.parse_args()
    modes = ["--strict-fp", "--checked"] if options.strict else []
    compiler = [nvcc(), f"-arch={options.arch}", *(["--fmad=false"] if options.strict else [])]

    failures = 0
    print("| Program | Registers of each kernel | Bytes spilled |\n|---|---|---|")
    for file in options.files:
        try:
            report = build([options.itir, "compile", str(file), *modes], compiler)
        except subprocess.CalledProcessError as error:
            failures += 1
            print(f"{file}: {error.stderr}", file=sys.stderr)
            continue
        pattern = r"device_kernel_(\d+).*?(\d+) bytes spill stores.*?Used (\d+) registers"
        kernels = sorted(tuple(map(int, found)) for found in re.findall(pattern, report, re.DOTALL))
        registers = ", ".join(str(kernel[2]) for kernel in kernels)
        print(f"| `{file.stem}` | {registers} | {sum(k[1] for k in kernels)} |", flush=True)
    print(f"\n{len(options.files) - failures} compiled, {failures} failed")
    return failures > 0


def nvcc() -> str:
    """The compiler in `NVCC`, or else that of this Python environment."""
    if named := os.environ.get("NVCC"):
        return named
    files = importlib.metadata.files("nvidia-cuda-nvcc") or []
    return str(next(file for file in files if file.name == "nvcc").locate())


def build(itir: list[str], compiler: list[str]) -> str:
    """Compiles for the host and the device, and returns the assembler's report."""
    with tempfile.TemporaryDirectory() as folder:
        source = f"{folder}/program.cu"
        flags = ["-std=c++17", "-Werror=all-warnings", "-Xptxas=-v", "-c", "-o", f"{source}.o"]
        for command in ([*itir, "--emit", "cuda", "-o", source], [*compiler, *flags, source]):
            report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return report


if __name__ == "__main__":
    sys.exit(main())
