"""The Python examples of the manual run as they stand."""

import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", ["python.md", "gt4py.md", "cartesian.md", "frontends.md", "deferred.md"]
)
def test_examples(page, tmp_path, monkeypatch, start_python):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("GT4PY_BUILD_JOBS")
    for number, example in enumerate(examples):
        path = tmp_path / f"example_{number}.py"
        path.write_text(example, encoding="utf-8")
        process = start_python(path)
        output = process.communicate()[0]
        assert process.returncode == 0, output
