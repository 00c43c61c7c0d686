"""Names from symbol tables, PLT stubs and Go's tables."""

import os
import re
from pathlib import Path

import pytest

from support.names import SOURCES, build_layers, chains, functions, symbolize, tool

NEIGHBOURS = """
.text
.globl sized, label, __alias, __GI_alias, known
.type sized, @function
sized: .cfi_startproc; nop; inner_label: ret; .cfi_endproc; .size sized, . - sized
hidden: .cfi_startproc; nop; ret; .cfi_endproc
label: .cfi_startproc; nop; ret; .cfi_endproc
hidden_after_label: .cfi_startproc; nop; ret; .cfi_endproc
__GI_alias: __alias: known: a: nop; ret
.size __GI_alias, 2; .size __alias, 2; .size known, 2; .size a, 2
"""


def test_code_without_a_symbol_never_takes_a_neighbours_name(tmp_path):
    Path("code.s").write_text(NEIGHBOURS)
    tool("gcc", "-shared", "-nostdlib", "code.s", "-o", "code.so")
    start = dict(functions("code.so"))["sized"].start

    def second_bytes():
        return [name["frames"][0][0] if name["frames"] else name["start"] - start
                for name in symbolize(tmp_path / "code.so", range(start + 1, start + 10, 2))]

    assert second_bytes() == ["sized", "hidden", "label", "hidden_after_label", "known"]
    tool("strip", "code.so")
    assert second_bytes() == ["sized", 2, "label", 6, "known"]


def test_the_c_library_has_the_names_that_programs_call():
    library = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    exported = tool("nm", "-D", library)
    for name in "malloc", "free", "read", "printf", "pthread_mutex_lock":
        address = int(re.search(rf"^(\w+) \w {name}@@", exported, re.MULTILINE)[1], 16)
        assert {chain[-1] for chain in chains(library, [address])} == {name}


def stubs(disassembler, binary):
    """The address of each instruction of each stub, and the stub's name."""
    text = tool(disassembler, "-d", binary)
    return {int(address, 16): name
            for name, body in re.findall(r"<(\w+@plt)>:\n((?:.+\n)+)", text)
            for address in re.findall(r"^ *(\w+):", body, re.MULTILINE)}


@pytest.mark.parametrize("prefix,flags", [
    ("", []), ("", ["-fcf-protection", "-Wl,-z,ibtplt"]), ("", ["-fuse-ld=gold", "-no-pie"]),
    ("", ["-m32"]), ("aarch64-linux-gnu-", []),
    ("aarch64-linux-gnu-", ["-no-pie", "-Wl,-z,force-bti,-z,pac-plt"])])
def test_plt_stubs_are_named_as_objdump_names_them(prefix, flags):
    binary = build_layers("layers", "-s", *flags, compiler=f"{prefix}gcc")
    expected = stubs(f"{prefix}objdump", binary)
    assert "clock@plt" in expected.values()
    found = [name["frames"][0][0] for name in symbolize(binary, expected)]
    assert found == list(expected.values())


def test_a_static_programs_stubs_are_named_after_their_indirect_functions():
    binary = build_layers("layers", "-static")
    sections = tool("readelf", "-SW", binary)
    start, size = re.search(r" \.plt +\w+ +(\w+) \w+ (\w+)", sections).groups()
    found = chains(binary, range(int(start, 16), int(start, 16) + int(size, 16)))
    assert ("strlen@plt",) in found and () not in found


def test_mini_debug_info():
    binary = build_layers()
    outer = dict(functions(binary))["outer"]
    tool("objcopy", "--only-keep-debug", binary, "mini")
    tool("strip", "--strip-debug", "mini")
    tool("xz", "mini")
    tool("strip", binary)
    assert chains(binary, outer) == {()}
    tool("objcopy", "--add-section", ".gnu_debugdata=mini.xz", binary)
    assert chains(binary, outer) == {("outer",)}


@pytest.mark.parametrize("flags", [
    ["-ldflags="],
    pytest.param(["-buildmode=pie", "-ldflags=-linkmode=external"], marks=pytest.mark.unsanitized)])
def test_stripped_go_agrees_with_its_dwarf(flags, tmp_path):
    tool("go", "build", *flags[:-1], f"{flags[-1]} -compressdwarf=false", "-o", "layers",
         SOURCES / "layers.go", env={"GOCACHE": str(tmp_path.parent / "go-cache"),
                                     "HOME": str(tmp_path)} | os.environ)
    outer = dict(functions("layers"))["main.outer"]
    text = tool("llvm-symbolizer", "--obj=layers", *map(hex, outer))
    expected = [[[name, file, int(line)] for name, file, line in
                 re.findall(r"(.+)\n(.+):(\d+):\d+", block)] for block in text.split("\n\n")[:-1]]
    tool("strip", "layers")
    found = [name["frames"] for name in symbolize(tmp_path / "layers", outer)]
    assert found == expected
    assert ["main.innermost", "main.middle", "main.outer"] in [[frame[0] for frame in frames]
                                                               for frames in found]
