import json
import re
import shlex

import pytest

from moosolve.cli import main

from .common import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "docs" / "algorithms").glob("*.md")]


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in sorted(PAGES) if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page):
    exec(compile("\n".join(blocks(page, "python")), str(page), "exec"), {"__name__": "example"})


COMMANDS = {line for page in PAGES for text in blocks(page, "sh") for line in re.findall(r"\bmoosolve (.*)", text)}


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_commands_run(command):
    assert main([str(ROOT / word) if word.endswith(".py") else word for word in shlex.split(command)]) == 0


@pytest.mark.parametrize("path", sorted((ROOT / "docs" / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_stripped(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
