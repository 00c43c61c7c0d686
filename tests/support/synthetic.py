"""Profiles made to order, without recording anything.

    write("a.data", [sample("main;parse", count=30), sample("main;emit", tid=101, comm="io")])
    write_random("big.data", samples=1_000_000, stacks=100_000)

Times are nanoseconds from the start. Any text may be bytes, to hold invalid UTF-8. Other keyword
arguments of both describe the recording: rate_hz (1000), duration, start, start_unix_ns, id, host,
target, architecture, boot_id, cpu_count, notes, runnable_ns, lost, a list by enum loss_cause, and
events, a list of event()s.
"""

import json
import subprocess
from pathlib import Path

from support.environment import BUILD

ENDS = ["whole", "no_user", "copy_limit", "ring_pressure", "missing_page", "no_unwind_data",
        "file_unreadable", "unmapped", "maps_lost", "32_bit", "bad_frame", "depth_limit",
        "other_stack", "file_not_answering"]
WAITS = ["runnable", "lock", "disk", "io", "sleep", "other"]
WAKERS = ["none", "thread", "interrupt", "timer"]
UNITS = ["nanoseconds", "count", "bytes"]
MODULES = ["unknown", "file", "vdso", "jit", "kernel", "source"]


def event(name, unit="count", period=0):
    """Without a period, it was sampled at the recording's rate."""
    return {"name": name, "unit": UNITS.index(unit), "period": period}


CPU_CLOCK = event("cpu-clock", "nanoseconds")


def frame(name, *, module=None, kind="file", build_id="", file="", line=0, inlined=(),
          language="", **place):
    """One location. `name` may be None; `inlined` lists (name, file, line), innermost first.

    The module defaults to the sample's exe. `place` may give address and function_start.
    """
    frames = [*inlined, (name, file, line)] if name is not None else []
    return dict(place, frames=[dict(zip(("name", "file", "line"), f)) for f in frames],
                module=module or ("[kernel]" if kind == "kernel" else None), kind=kind,
                build_id=build_id, language=language)


def source_frame(name, file, line=1, language="python", **details):
    """A language's frame. Its runtime's machinery is a frame() with a `language`."""
    return frame(name, module=file, kind="source", file=file, line=line, language=language,
                 **details)


def sample(stack, *, pid=100, tid=None, comm="app", exe="/usr/bin/app", cgroup=None, end="whole",
           **details):
    """`stack` is root first: "main;work", or a list of names and frame()s.

    `cgroup` is a dict of struct profile_cgroup's members. `details` may give count, time, cpu,
    value, event (a place in the recording's list) and wait=wait(...). Without a time, it follows
    the samples before it.
    """
    return dict(details, stack=stack, pid=pid, tid=tid or pid, comm=comm, exe=exe, cgroup=cgroup,
                end=end)


MEMORY = [event("allocated", "bytes", 1), event("held", "bytes", 1)]


def block(stack, size, time, freed=None, **details):
    """The samples of a block of memory, in a recording whose events begin with MEMORY."""
    details |= {"value": size, "grain": 1}
    samples = [sample(stack, time=time, event=0, **details),
               sample(stack, time=time, event=1, holding=1, **details)]
    if freed:
        samples.append(sample(stack, time=freed, age=freed - time, event=1, holding=2, **details))
    return samples


def wait(ns, kind="sleep", waker="timer"):
    """`waker` is one of WAKERS, or a sample() for a thread and its stack."""
    return {"ns": ns, "kind": kind, "waker": waker}


class _Tables:
    """Numbers the records that samples imply, as make_profile wants them."""

    def __init__(self, processes, threads, programs):
        self.details = {"processes": processes, "threads": threads, "programs": programs}
        self.ids = {}
        self.lists = {}

    def intern(self, table, key, make):
        if (table, repr(key)) not in self.ids:
            items = self.lists.setdefault(table, [])
            items.append(None)
            index = self.ids[table, repr(key)] = len(items)
            details = self.details[table].get(key, {}) if table in self.details else {}
            items[index - 1] = make(index, dict(details))
        return self.ids[table, repr(key)]

    def link(self, details, key):
        """Turns a (pid, tid) under `key` into that thread's ref."""
        if key in details:
            details[key] = self.thread(*details[key])
        return details

    def process(self, pid):
        return self.intern("processes", pid, lambda _, details: {
            "pid": pid, "inner_pid": pid, "start": 0, **self.link(details, "parent_thread")})

    def thread(self, pid, tid, comm="app"):
        return self.intern("threads", (pid, tid), lambda _, details: {
            "process": self.process(pid), "tid": tid, "comm": comm, "start": 0, **details})

    def program(self, pid, exe):
        return self.intern("programs", (pid, exe), lambda _, details: {
            "process": self.process(pid), "exe": exe, "start": 0,
            **self.link(details, "exec_thread")})

    def value(self, table, item):
        return self.intern(table, item, lambda *_: item)

    def location(self, item, exe):
        item = item if isinstance(item, dict) else frame(item)
        module = self.value("modules", {"path": item["module"] or exe, "build_id": item["build_id"],
                                        "kind": MODULES.index(item["kind"]),
                                        "language": item["language"]})
        return self.intern("locations", (item, module), lambda index, _: {
            "address": 0x1000 * index, **item, "module": module})

    def sample(self, item):
        pid, tid, comm, exe = (item[key] for key in ("pid", "tid", "comm", "exe"))
        stack = item["stack"].split(";") if isinstance(item["stack"], str) else item["stack"]
        context = {"thread": self.thread(pid, tid, comm), "program": self.program(pid, exe),
                   "cgroup": self.value("cgroups", item["cgroup"]) if item["cgroup"] else 0,
                   "pid": pid, "tid": tid, "comm": comm}
        result = dict(item, context=self.value("contexts", context), end=ENDS.index(item["end"]),
                      stack=[self.location(entry, exe) for entry in reversed(stack)])
        if "wait" in item:
            waker = item["wait"]["waker"]
            by_thread = isinstance(waker, dict)
            result["wait"] = dict(self.sample(waker) if by_thread else {}, ns=item["wait"]["ns"],
                                  kind=WAITS.index(item["wait"]["kind"]),
                                  waker=WAKERS.index("thread" if by_thread else waker))
        return result


def _make(path, description):
    def escape(data):
        return "".join(chr(byte if byte < 0x80 else 0xF700 + byte) for byte in data)

    subprocess.run([BUILD / "tests/tools/make_profile", path], check=True,
                   input=json.dumps({"events": [CPU_CLOCK], **description},
                                    default=escape).encode())
    return Path(path)


def write(path, samples, *, processes=None, threads=None, programs=None, **recording):
    """`processes` by pid, `threads` by (pid, tid) and `programs` by (pid, exe) give more members
    of their structs in records.h. parent_thread and exec_thread are (pid, tid); arguments, a list.
    """
    tables = _Tables(processes or {}, threads or {}, programs or {})
    listed = [tables.sample(item) for item in samples]
    for pid in processes or ():
        tables.process(pid)
    for key in threads or ():
        tables.thread(*key)
    for key in programs or ():
        tables.program(*key)
    off_cpu = any("wait" in item for item in samples)
    return _make(path, {"off_cpu": off_cpu, **recording, **tables.lists, "samples": listed})


def write_random(path, *, samples=10000, stacks=1000, functions=2000, depth=40, processes=2,
                 threads=8, seed=1, **recording):
    """A large profile, the same for the same arguments."""
    shape = {"samples": samples, "stacks": stacks, "functions": functions, "depth": depth,
             "processes": processes, "threads": max(threads, processes), "seed": seed}
    return _make(path, {**recording, "random": shape})
