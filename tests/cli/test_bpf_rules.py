"""Those rules of bpf/programs.bpf.c that can be read off the compiled programs."""

import re
import subprocess

import pytest

from support.environment import BUILD, require

pytestmark = [pytest.mark.quick, pytest.mark.unsanitized]

TAIL_CALL = re.compile(r"\tcall (12|0xc)$", re.M)


@pytest.mark.parametrize("section", ["uprobe", "tracepoint"])
@pytest.mark.parametrize("build", ["bpf_programs", "runtime_programs"])
def test_a_program_that_may_run_twice_on_one_cpu_has_a_tail_call(build, section):
    listing = subprocess.run([require("llvm-objdump"), "-d", f"--section={section}",
                              BUILD / f"bpf/{build}.linked.o"],
                             capture_output=True, text=True, check=True).stdout
    _, *parts = re.split(r"^[0-9a-f]+ <((?!LBB)\w+)>:$", listing, flags=re.M)
    programs = dict(zip(parts[::2], parts[1::2]))
    assert programs
    assert [name for name, code in programs.items() if not TAIL_CALL.search(code)] == []
