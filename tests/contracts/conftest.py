import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def blueprints():
    return Path(__file__).parent / "blueprints"


@pytest.fixture
def write(tmp_path):
    """Writes a file in the test's own folder, and gives its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write


@pytest.fixture
def python(tmp_path):
    """Runs a new interpreter in the test's own folder."""

    def python(*args, stdin=None, **env):
        command = [sys.executable, *map(str, args)]
        return subprocess.run(
            command, cwd=tmp_path, input=stdin, env={**os.environ, **env}, capture_output=True, text=True, timeout=120
        )

    return python
