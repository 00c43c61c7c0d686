""".NET's frames: how whole they are, and their cost beside native code's."""

import os
from pathlib import Path
from typing import Iterator

from benchmarks.lib.bench import Bench, Unavailable
from benchmarks.lib.languages import add_cost, cost_table
from benchmarks.lib.table import Table
from benchmarks.lib.workloads import INPUTS, compiler, repeatable

SOURCE = INPUTS.parents[2] / "tests/programs/dotnet/Kinds.cs"


def run(bench: Bench) -> Iterator[Table]:
    root = Path(os.environ.get("DOTNET_ROOT", "/usr/lib/dotnet"))
    csc = max(root.glob("sdk/*/Roslyn/bincore/csc.dll"), default=None)
    if not csc:
        raise Unavailable(f"{root} has no SDK; set DOTNET_ROOT to one, such as conda-forge's")
    libraries = max(root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*")).glob("*.dll")
    table = cost_table(".NET beside native code")
    with compiler("clang++", bench) as workload:
        add_cost(table, bench, "clang", workload)
    with repeatable(["env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", root / "dotnet", csc,
                     "-unsafe", *(f"-r:{path}" for path in libraries), SOURCE],
                    bench.scaled(1)) as workload:
        add_cost(table, bench, "Roslyn, the C# compiler", workload)
    yield table
