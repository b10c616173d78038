"""Every example that a reader sees is run."""

import doctest
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = [path for path in sorted(ROOT.glob("gpu_bgs/**/*.py")) if ">>>" in path.read_text(encoding="utf-8")]


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if blocks_of(page)]


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_docstrings(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    result = doctest.testmod(
        importlib.import_module(name), extraglobs={"np": importlib.import_module("numpy")}
    )
    assert result.attempted and not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path):
    """A page's blocks run in order, as one script, in an empty folder."""
    (script := tmp_path / "example.py").write_text("\n".join(blocks_of(page)), encoding="utf-8")
    (folder := tmp_path / "empty").mkdir()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    done = subprocess.run(
        [sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    if missing := re.search(r"GpuBgsError: (The package \S+ is missing.*)", done.stderr):
        pytest.skip(missing[1])
    assert done.returncode == 0, done.stderr
