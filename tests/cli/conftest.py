import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from medoidal.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work in a folder that holds the sample."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "customers.csv", tmp_path)
    return tmp_path


@pytest.fixture
def run():
    def run(line, *more, code=0, stdin=None):
        result = CliRunner().invoke(main, [*line.split(), *more], input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def cluster(run):
    return lambda line, **others: json.loads(run(f"cluster {line} --json", **others).stdout)
