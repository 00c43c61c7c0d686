"""No reader writes over a profile."""

from pathlib import Path

import pytest

from support import bpfthr
from support.synthetic import sample, write


@pytest.mark.parametrize("words, under", [
    ("export -i a -f folded -o other", []), ("export -i a -o link.svg", []),
    ("diff a a -o other", []), ("export -i a -f svg", ["sh", "-c", '"$@" >>other', "sh"])])
@pytest.mark.parametrize("kept_bytes", [None, 20])
def test_another_profile_is_not_written_over(words, under, kept_bytes):
    write("a", [sample("main")])
    before = Path("a").read_bytes()[:kept_bytes]
    Path("other").write_bytes(before)
    Path("link.svg").symlink_to("other")
    assert "is a profile" in bpfthr.refusal(*words.split(), under=under)
    assert Path("other").read_bytes() == before
