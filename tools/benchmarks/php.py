"""PHP's frames: how whole they are, their cost, and a check against Excimer."""

from collections import Counter
from pathlib import Path
from typing import Iterator

from benchmarks.lib.bench import Bench, require
from benchmarks.lib.languages import add_cost, cost_table
from benchmarks.lib.table import Table
from benchmarks.lib.workloads import INPUTS, repeatable

SETTINGS: dict[str, list[str]] = {
    "": [],
    ", with opcache's JIT": ["-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=64M"],
}


def run(bench: Bench) -> Iterator[Table]:
    table, php = cost_table("PHP"), require("php")
    script = [str(INPUTS / "parsing.php"), str(bench.scaled(6))]
    for title, settings in SETTINGS.items():
        with repeatable([php] + settings + script) as workload:
            add_cost(table, bench, f"PHP-Parser{title}", workload)
    with repeatable([php, *script, "excimer"]) as workload:
        stacks = add_cost(table, bench, "PHP-Parser, with Excimer", workload)
    yield table

    table = Table("The hottest functions", ["function", "Excimer, %", "bpfthr, %"], """\
Both sample one run. Excimer is an extension of PHP, and sees no built-in functions. The shares are
of samples that have the function anywhere in their stacks.""")
    stacks = [stack for stack in stacks if stack]
    ours = Counter(name for stack in stacks for name in {frame["name"] for frame in stack})
    theirs: Counter[str] = Counter()
    total = 0
    for line in Path("excimer").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        total += int(count)
        theirs.update({name: int(count) for name in stack.split(";") if "::" in name})
    for name, samples in theirs.most_common(8):
        table.add(f"`{name}`", f"{100 * samples / total:.1f}",
                  f"{100 * ours[name] / len(stacks):.1f}")
    yield table
