"""Naming a file's addresses with bpfthr's code and with llvm-symbolizer, and making such files."""

import json
import os
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from support.bpfthr import check_ending
from support.environment import BUILD, ROOT, TIMEOUT, require

SOURCES = ROOT / "tests/programs/names"


def tool(name, *arguments, **options):
    result = subprocess.run([require(name), *map(str, arguments)], capture_output=True, text=True,
                            timeout=TIMEOUT, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def build_layers(path="layers", *flags, compiler="gcc"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tool(compiler, "-O2", "-g", "-o", path, SOURCES / "layers.c", *flags)
    return Path(path).absolute()


def split_off_debug_file(binary, debug_file, link=False):
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", binary, debug_file)
    tool("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, binary)


def build_id_of(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


def build_id_path(binary):
    """Below a debug folder."""
    build_id = build_id_of(binary)
    return f".build-id/{build_id[:2]}/{build_id[2:]}.debug"


def functions(binary):
    """The addresses of each function in .symtab."""
    found = re.findall(r"^(\w+) (\w+) [tTWi] ([^@\n]+)", tool("nm", "-S", binary), re.MULTILINE)
    return [(name, range(int(start, 16), int(start, 16) + int(size, 16)))
            for start, size, name in found]


def some_addresses(binary, count):
    spans = [span for _, span in functions(binary)]
    chooser = random.Random(1)
    return sorted({chooser.choice(span)
                   for span in chooser.choices(spans, [len(span) for span in spans], k=count)})


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def symbolize(binary, addresses, *debug_dirs, root="/", uid=0):
    """For each address, its `frames` as [symbol, file, line], their names as they are `shown`,
    and its function's `start`."""
    result = subprocess.run([BUILD / "tests/tools/symbolize", binary, *debug_dirs],
                            input=as_input(addresses), capture_output=True, text=True,
                            env=os.environ | {"SYMBOLIZE_ROOT": str(root),
                                              "SYMBOLIZE_UID": str(uid)}, timeout=TIMEOUT)
    check_ending(result.returncode, result.stderr, 0)
    return [json.loads(line) for line in result.stdout.splitlines()]


def chains(*arguments, **options):
    """The distinct tuples of symbols that `symbolize` gives."""
    return {tuple(frame[0] for frame in name["frames"])
            for name in symbolize(*arguments, **options)}


def shown_names(binary, matching=""):
    """What readers would call any of the code in the functions whose symbols match."""
    addresses = [address for name, span in functions(binary) if re.search(matching, name)
                 for address in span]
    return {name for answer in symbolize(Path(binary).absolute(), addresses)
            for name in answer["shown"]}


def judge(binary, addresses):
    text = tool("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={binary}",
                input=as_input(addresses))
    return [[[frame["FunctionName"], frame["FileName"], frame["Line"]]
             for frame in json.loads(line)["Symbol"]] for line in text.splitlines()]


def assert_agreement(binary, reference, count, *debug_dirs):
    """`reference` has the same code, with symbols and DWARF that llvm-symbolizer reads."""
    addresses = some_addresses(reference, count)
    starts = defaultdict(set)
    for name, span in functions(reference):
        for spelling in name, re.sub(r"\.(cold|part|isra|constprop|lto_priv|llvm)\b.*", "", name):
            starts[spelling].add(span.start)

    def plain(frames):
        """Without a path's spelling."""
        return [(os.path.basename(file) if line else "", line) for _, file, line in frames]

    def same_function(ours, theirs):
        """We put scopes before plain names, and choose among aliases."""
        return (ours in (theirs, theirs.removeprefix("__GI_")) or ours.endswith(f"::{theirs}")
                or starts[ours] & starts[theirs.split("@")[0].removesuffix(".cold")])

    inlined, differences = 0, []
    for address, ours, theirs in zip(addresses, symbolize(binary, addresses, *debug_dirs),
                                     judge(reference, addresses), strict=True):
        ours = ours["frames"]
        inlined += len(ours) > 1
        if " [folded with " in ours[0][0]:
            first, other = re.split(r" \[folded with |[] ]", ours[0][0])[:2]
            assert starts[first] & starts[other]
            continue
        same_paths = all(os.path.normpath(b[1]).endswith(os.path.normpath(a[1]).lstrip("./"))
                         for a, b in zip(ours, theirs) if a[2])
        if not (plain(ours) == plain(theirs) and same_paths
                and all(same_function(a[0], b[0]) for a, b in zip(ours, theirs))):
            differences.append((hex(address), ours, theirs))
    assert not differences, f"{len(differences)} of {len(addresses)} differ: {differences[:3]}"
    assert inlined > len(addresses) / 20
