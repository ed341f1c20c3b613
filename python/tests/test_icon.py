"""A spread of ICON4Py's programs, through the conformance command."""

import pathlib

import pytest

pytestmark = pytest.mark.usefixtures("in_cpp")

pytest.importorskip("icon4py")

COMMAND = pathlib.Path(__file__).parents[2] / "conformance" / "icon.py"

SPREAD = {
    "double": [
        "apply_diffusion_to_vn",  # reductions and concat_where
        "compute_hydrostatic_correction_term",  # run-time offsets
        "solve_tridiagonal_matrix_for_w_forward_sweep",  # a scan
        "compute_barycentric_backtrajectory",  # integer fields
        "saturation_adjustment",  # named collections, exp and pow
    ],
    "mixed": [
        "calculate_nabla2_and_smag_coefficients_for_vn",
        "compute_avg_vn_and_graddiv_vn_and_vt",
    ],
}


@pytest.mark.parametrize("precision", SPREAD)
def test_programs_agree_with_the_interpreter_and_with_gt4py(start_python, tmp_path, precision):
    names = SPREAD[precision]
    options = [
        "--precision",
        precision,
        "--work",
        tmp_path,
        "--peers",
        "embedded",
        "--only",
        *names,
    ]
    process = start_python(COMMAND, *options)
    output = process.communicate()[0]
    assert f"\n{len(names)} count" in output, output
    assert process.returncode == 0
