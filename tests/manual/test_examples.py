"""Runs the manual's Python, and its scenarios that need Python. Each page has a folder with the tests' blueprints."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def run(folder, file, text, *command):
    shutil.copytree(ROOT / "tests" / "contracts" / "blueprints", folder, dirs_exist_ok=True)
    (folder / file).write_text(text)
    return subprocess.run([sys.executable, "-m", *command, file], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "py|python")])
def test_a_pages_python_runs_as_one_test_module(page, tmp_path):
    ran = run(tmp_path, "test_page.py", "\n".join(blocks(page, "py|python")), "pytest")
    assert ran.returncode in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED), ran.stdout


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(block, id=page)
        for page in PAGES
        for block in blocks(page, "yaml")
        if ".py" in block and re.search("^duration:", block, re.MULTILINE)
    ],
)
def test_a_scenario_with_a_python_blueprint_passes(scenario, tmp_path):
    ran = run(tmp_path, "scenario.yaml", scenario, "chainsim", "run")
    assert ran.returncode == 0, ran.stdout + ran.stderr
