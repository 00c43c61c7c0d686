"""The command line's own behaviour."""

import re

import pytest

from support import bpfthr

pytestmark = pytest.mark.quick


def test_version():
    assert re.fullmatch(r"bpfthr \d+\.\d+\.\d+\n", bpfthr.run("--version").stdout)


def test_an_unknown_command_is_named():
    assert '"recrod"' in bpfthr.refusal("recrod")
