import re
from pathlib import Path

import spamd


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, which Debian 12 has, matches those wrongly. An atomic group does the same job."""
    sources = Path(spamd.__file__).parent.rglob("*.py")
    assert [
        path.name for path in sources if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", path.read_text())
    ] == []
