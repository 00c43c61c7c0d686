"""Perl's frames: how many of a real program's samples have them, and what they cost."""

from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, require
from benchmarks.lib.process import output
from benchmarks.lib.table import Table
from benchmarks.lib.tools import RATE_HZ, Bpfthr, read_samples
from benchmarks.lib.workloads import repeatable

METHOD = f"""\
A shell runs Debian's `pod2man` on three large modules, each time in a new process, and is sampled
at {RATE_HZ} Hz. The samples are those in the interpreter's loop. The early ones came before bpfthr,
which had not met Perl yet, had loaded the code that reads it."""


def run(bench: Bench) -> Iterator[Table]:
    folder = output([require("perl"), "-MConfig", "-e", "print $Config{privlibexp}"])
    files = [word for name in ("Test/More", "Math/BigInt", "Math/BigFloat")
             for word in (f"{folder}/{name}.pm", "-")]
    with kernel.bpf_statistics(), \
            repeatable([require("pod2man"), "--errors=none", *files], bench.scaled(20)) as workload:
        sampling = Bpfthr(bench).record(workload).sampling
    samples = [sample for sample in read_samples(bench)
               if any(frame["name"] == "Perl_runops_standard" for frame in sample["frames"])]
    names = [[frame["name"] for frame in sample["frames"] if frame["language"]]
             for sample in samples]
    early = next(index for index, each in enumerate(names) if each)
    whole = sum(sample["complete"] and bool(each) and all(each)
                for sample, each in zip(samples[early:], names[early:]))
    table = Table("Perl", ["samples", "early", "others whole and named, %", "BPF, µs a sample"],
                  METHOD)
    table.add(f"{len(samples):,}", str(early), f"{100 * whole / (len(samples) - early):.2f}",
              f"{sampling.ns / 1e3 / sampling.count:.1f}")
    yield table
