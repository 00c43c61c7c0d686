"""What functions are called: scopes, aliases, folded code, labels, and other languages."""

import re
from pathlib import Path

import pytest

from support.names import SOURCES, build_id_path, functions, shown_names, symbolize, tool

LIBC = "libc.so.6"
SCOPED = {
    *(f"(anonymous namespace)::{name}" for name in [
        "Reader::Reader", "Reader::~Reader", "Reader::step", "Reader::operator<",
        "Reader::Part::step", "Writer::step"]),
    "app::helper", "plain_c", "app::Box::run", "app::Box::run::{lambda#1}::operator()",
    "app::Task::start", "app::Task::start::Local::step", "app::Task::start::{lambda#1}::operator()",
    "main", "main::{lambda#1}::operator()", "main::{lambda#1}::operator()::{lambda#1}::operator()",
    "main::{lambda#2}::operator()", "main::{lambda#3}::operator()"}


def build(compiler, source, text, *flags):
    Path(source).write_text(text)
    tool(compiler, source, "-o", "program", *flags)
    return Path("program").absolute()


def lines_and_names(*flags):
    tool("g++", "-O2", "-g", *flags, SOURCES / "scopes.cc", "-o", "scopes")
    addresses = [address for name, span in functions("scopes") if name != "_start"
                 for address in span]
    return {(frame[2], name) for answer in symbolize(Path("scopes").absolute(), addresses)
            for frame, name in zip(answer["frames"], answer["shown"])}


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-gsplit-dwarf"]])
def test_gccs_local_functions_read_the_same_inlined_or_not(flags):
    source = (SOURCES / "scopes.cc").read_text().splitlines()
    inlined, called = (lines_and_names(f"-DHOW={how}", *flags)
                       for how in ("always_inline", "noipa"))
    assert {name for _, name in inlined} == {name for _, name in called} == SCOPED
    assert {(line, name) for line, name in inlined if line and "WORK" in source[line - 1]} <= called


def test_a_lambda_has_one_name_though_dwarf_omits_an_earlier_one():
    program = build("g++", "main.cc", """volatile int sink;
        int main() {
            [] {};
            auto used = [] { sink = 1; };
            used();
            auto volatile call = &decltype(used)::operator();
            (used.*call)();
        }""", "-O2", "-g")
    inlined = shown_names(program, "^main$") - {"main"}
    assert len(inlined) == 1 and inlined == shown_names(program, "^_ZZ4main")


TWINS = """volatile long sink;
static inline void in_a(void) { for (int i = 0; i < 99; i++) sink += i; }
static inline void in_b(void) { for (int i = 0; i < 99; i++) sink += i; }
LINKAGE __attribute__((noinline)) void work(void) { in_a(); }
LINKAGE __attribute__((noinline)) void work_too(void) { in_b(); }
int main(int count, char **words) { count > 5 ? work() : work_too(); return 0; }
"""


@pytest.mark.parametrize("source,debug", [("main.c", "-g"), ("main.cc", "-g0")])
@pytest.mark.parametrize("folder", ["lld", "gold", "mold", "gcc"])
def test_folded_code_says_so(folder, debug, source):
    flags = (["-DLINKAGE=static"] if folder == "gcc" else
             ["-DLINKAGE=", "-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={folder}",
              "-Wl,--icf=all"])
    text = TWINS.replace("in_b();", "in_a();") if folder == "gcc" else TWINS
    program = build("gcc", source, text, "-O2", debug, *flags)
    assert shown_names(program, "work") == {"work [folded with work_too]"}


def test_aliases_are_not_called_folded():
    program = build("gcc", "main.c", """
        static int run_impl(void) { return 1; }
        int run(void) __attribute__((alias("run_impl")));
        int stop(void) { return 2; }
        int stop_now(void) __attribute__((alias("stop")));
        int main(void) { return run() + stop(); }""", "-g")
    assert shown_names(program, "^(run|stop)") == {"run", "stop"}


CALLED = ["write", "read", "open", "strtol", "strtoul", "wcstol", "malloc", "free", "puts", "raise",
          "signal", "mmap", "lseek", "fopen", "mktime", "strchr", "memcmp", "printf", "fwrite"]


@pytest.mark.parametrize("kind", ["with debug file", "without", "-static", "-static-pie",
                                  "-static -fuse-ld=lld"])
def test_the_c_librarys_aliases_have_the_names_that_programmers_call(kind):
    library = Path(tool("gcc", f"-print-file-name={LIBC}").strip()).resolve()
    if kind == "without":
        build_id = bytes.fromhex("".join(Path(build_id_path(library)).with_suffix("").parts[1:]))
        Path(LIBC).write_bytes(library.read_bytes().replace(build_id, build_id[::-1]))
        library = Path(LIBC).absolute()
    elif kind != "with debug file":
        library = build("gcc", "main.c", "int main(void) {}", *kind.split(),
                        *(f"-Wl,-u,{name}" for name in CALLED))
    table = tool("nm", "-S", *["-D"] * ("static" not in kind), library)
    for name in CALLED:
        start, size = (int(number, 16) for number in
                       re.search(rf"^(\w+) (\w+) \w {name}(?:@@|$)", table, re.MULTILINE).groups())
        answers = symbolize(library, range(start, start + size))
        assert {answer["shown"][-1] for answer in answers} == {name}
        inlined = {shown for answer in answers for shown in answer["shown"]}
        assert not [shown for shown in inlined if shown.startswith("__GI_")]
        assert f"__libc_{name}" not in inlined


def names_in_order(library, start, end):
    table = dict(line.split()[::-2] for line in tool("nm", library).splitlines())
    answers = symbolize(Path(library).absolute(), range(int(table[start], 16), int(table[end], 16)))
    return list(dict.fromkeys(answer["shown"][0] for answer in answers))


def test_nasms_local_labels_are_not_functions():
    Path("code.asm").write_text("global typed:function\nglobal plain\n"
                                "typed: jmp .out\n.out: ret\nplain: nop\n.loop: jnz .loop\nret\n"
                                "private: jmp .next\n.next: ret\nend: ret\n")
    tool("nasm", "-felf64", "code.asm")
    tool("ld", "-shared", "code.o", "-o", "code.so")
    assert names_in_order("code.so", "typed", "end") == ["typed", "plain", "private"]


@pytest.mark.parametrize("prefix,branch", [("", "jne"), ("aarch64-linux-gnu-", "b.ne")])
def test_labels_that_code_runs_into_are_not_functions(prefix, branch):
    library = build(f"{prefix}gcc", "code.s", f""".text
        .globl first, described
        first: sub {'$1, %eax' if not prefix else 'x0, x0, 1'}; {branch} rare; .p2align 4
        again: {branch} again; ret
        rare: ret; .p2align 4
        private: nop; ret
        described: .cfi_startproc; ret; within: ret; .cfi_endproc
        end: ret
        """, "-shared", "-nostdlib")
    assert names_in_order(library, "first", "end") == ["first", "private", "described"]


FORTRAN = """module heat
contains
  subroutine step(s)
    real, volatile :: s
    call inner()
  contains
    subroutine inner()
      s = s + 1
    end subroutine
  end subroutine
end module
subroutine outside(s)
  s = s * 2
end subroutine
program model
  use heat
  real, volatile :: s
  s = 1
  call step(s)
  print *, s
  call outside(s)
end program
"""


@pytest.mark.parametrize("flags,expected", [
    (["-g"], {"heat::step", "heat::step::inner", "outside", "model"}),
    (["-g", "-O2"], {"heat::step", "heat::step::inner", "outside", "model"}),
    ([], {"heat::step", "inner.0", "outside_", "Fortran main"})])
def test_fortran(flags, expected):
    program = build("gfortran", "model.f90", FORTRAN, *flags)
    assert shown_names(program) - {"main", "_start"} == expected


def test_ocaml():
    program = build("ocamlopt", "m.ml", "let[@inline never] ( +++ ) a b = a + List.length b\n"
                                        "let () = print_int (1 +++ [2])\n", "-g")
    assert {"M.(+++)", "M.entry"} <= shown_names(program, "^camlM")
    starts = [span.start for name, span in functions(program) if re.match("caml[A-Z]", name)]
    names = {answer["shown"][0] for answer in symbolize(program, starts)}
    assert "Stdlib.List.length" in names and not [name for name in names if name.startswith("caml")]


@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_ada_beside_c(flags):
    Path("pkg.ads").write_text("package Pkg is procedure Work; end Pkg;")
    Path("pkg.adb").write_text("package body Pkg is procedure Work is null; end Pkg;")
    Path("hello.adb").write_text("with Pkg; procedure Hello is begin Pkg.Work; end Hello;")
    Path("table.c").write_text("void table__put(void) {}")
    tool("gcc", "-c", *flags, "table.c")
    tool("gnatmake", "-q", *flags, "hello.adb", "-largs", "table.o")
    assert shown_names("hello", "hello|pkg|table") == {"hello", "pkg.work", "table__put"}


def test_ds_library_reads_as_libiberty_reads_it():
    library = Path(tool("gcc", "-print-file-name=libgphobos.so.3").strip()).resolve()
    table = re.findall(r"^(\w+) [TW] (_D\d\w+)", tool("nm", "-D", library), re.MULTILINE)
    theirs = tool("c++filt", "-s", "dlang", input="\n".join(name for _, name in table)).splitlines()
    ours = symbolize(library, [int(address, 16) for address, _ in table])
    compared = 0
    for (_, symbol), answer, full in zip(table, ours, theirs, strict=True):
        if answer["frames"] != [[symbol, "", 0]] or full == symbol:
            continue
        compared += 1
        assert answer["shown"][0] != symbol
        if re.fullmatch(r"[\w.]+\([^()]*\)", full) and "__" not in symbol:
            assert answer["shown"][0] == full.split("(")[0]
    assert compared > 5000
