"""Programs in other languages that know their own stacks, and the versions to run them with.

Such a program prints a line of JSON for each span of time in which a thread has one stack:
{"pid", "tid", "start", "end", "stack": [[name, file, first line, last line], ...]}, leaf first.
Times are CLOCK_MONOTONIC nanoseconds. A tid of null stands for the process's first thread.
"""

import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support.environment import BUILD, CAN_RUN_TOOLS, ROOT, TOOLS, wait_until

ALL_VERSIONS = bool(os.environ.get("BPFTHR_ALL_VERSIONS"))


def versions(program, *system):
    """pytest parameters: the paths in `system`, and those that tools/packages/languages.txt has."""
    found = [pytest.param(Path(path), id=path) for path in system]
    for line in (ROOT / "tools/packages/languages.txt").read_text().splitlines():
        words = line.partition("#")[0].split()
        if words[1:2] == [program] and CAN_RUN_TOOLS and (ALL_VERSIONS or "ci" in words[2:]):
            prefix = TOOLS.parent / "conda" / re.sub(r"[^a-zA-Z0-9.]", "-", words[0])
            # The sanitizers would see the same code again.
            marks = [pytest.mark.unsanitized] * bool(found)
            found.append(pytest.param(prefix / "bin" / program, id=words[0], marks=marks))
    return found


def installed(path):
    """Without it the test is skipped, or in CI fails."""
    if not Path(path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is not installed")
    return path


def compiled(name):
    """What `make test-programs` makes of a program in Java or C#, if it finds their compilers."""
    return installed(BUILD / "tests/programs" / name)


def frames_of(sample, language):
    return [(frame["name"], frame["file"], frame["line"]) for frame in sample.frames
            if frame["language"] == language]


def matches(frames, stack):
    return len(frames) == len(stack) and all(
        (name, file) == (true_name, true_file) and first <= (line or 0) <= last
        for (name, file, line), (true_name, true_file, first, last) in zip(frames, stack))


def pair(samples, output):
    """Each sample that fell in one of the spans that the program printed, with that span."""
    by_tid = defaultdict(list)
    for line in output.splitlines():
        if line.startswith("{"):
            span = json.loads(line)
            by_tid[span["tid"] or span["pid"]].append(span)
    return [(sample, span) for sample in samples for span in by_tid[sample.tid]
            if span["start"] <= sample.time <= span["end"]]


def assert_exact(samples, output, language, share=0.995, least=50):
    """Few samples may admit to missing something, and none may be wrong. Returns the right ones."""
    right, vague = [], Counter()
    for sample, span in pair(samples, output):
        frames = frames_of(sample, language)
        if matches(frames, span["stack"]) and sample.complete:
            right.append(sample)
            continue
        assert not sample.complete or any(None in frame for frame in frames), \
            f"{frames} is not {span['stack']}"
        vague[f"{sample.stack_end} {frames[:3]}"] += 1
    assert len(right) >= least and vague.total() <= (1 - share) * len(right) + 1, \
        f"{len(right)} right, but {vague}"
    return right


def wait_for_spans(path, count):
    """Until the program has printed so many in all."""
    wait_until(lambda: Path(path).read_text().count("{") >= count, f"{count} spans have ended")
