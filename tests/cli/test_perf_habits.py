"""What perf's users type does what they mean, or says what to type here."""

import pytest

from support import bpfthr
from support.synthetic import frame, sample, write

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def profile(isolated):
    write("bpfthr.data", [sample(["main", "parse", frame("read", module="/lib/libc.so")], count=30),
                          sample("main;emit", tid=101, comm="io", count=10)])


@pytest.mark.parametrize("typed, meant", [
    ("report --stdio --no-children -q", "report"),
    ("report -n --stdio -g none", "report"),
    ("report --sort dso", "report --by module"),
    ("report --stdio -s comm,DSO,sym -g", "report --by comm,module,function"),
    ("report --sort=overhead,symbol -n 1", "report --by function -n 1"),
    ("report --children", "report --sort total"),
    ("report -g", "report --tree"),
    ("report -g graph,0.5,caller --stdio", "report --tree"),
    ("report --call-graph=fractal", "report --tree"),
    ("script --comms io,other", "script --comm io"),
    ("REPORT --by Module --sort TOTAL", "report --by module --sort total"),
    ("threads --sort CPU", "threads --sort cpu"),
    ("export -f SVG", "export -f svg")])
def test_it_does_what_was_meant(typed, meant):
    assert bpfthr.run(*typed.split()).stdout == bpfthr.run(*meant.split()).stdout != ""


@pytest.mark.parametrize("typed, advice", [
    ("record -m 512 true", "--buffer"), ("record -ag -C 0", "Use -a"),
    ("record --call-graph", "needs a value"), ("report -s", "needs a value"),
    ("report -g folded", "export -f folded"), ("report --header-only", "bpfthr info"),
    ("report --sort parent", "dso, sym"), ("script -F comm,ip", "perf-script"),
    ("stat true", "record -e"), ("reprot", "Did you mean report?")])
def test_it_says_what_to_type(typed, advice):
    assert advice in bpfthr.refusal(*typed.split())
