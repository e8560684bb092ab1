import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

import spamd


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, which Debian 12 has, matches those wrongly. An atomic group does the same job."""
    sources = Path(spamd.__file__).parent.rglob("*.py")
    assert [
        path.name for path in sources if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", path.read_text())
    ] == []


def test_the_lock_file_meets_every_requirement_and_names_no_host():
    root = Path(__file__).parent.parent
    project, lock = (
        tomllib.loads((root / "pyproject.toml").read_text())["project"],
        root / "requirements.lock",
    )
    pins = re.findall(r"(?m)^([\w-]+)==(\S+)", lock.read_text())
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["postgresql"]):
        versions = [version for name, version in pins if name == wanted.name]
        assert versions and all(map(wanted.specifier.contains, versions)), f"{wanted}: run `make lock`"
    assert "://" not in lock.read_text()
