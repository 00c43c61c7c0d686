"""Text that a program has moved to anonymous memory is the file's only if its bytes are."""

import subprocess

import pytest

from support import bpfthr
from support.environment import program, require


def assert_named_and_whole(samples):
    # Until a sample has run there, nothing shows that the callers are in the file's text.
    first = next(i for i, sample in enumerate(samples) if sample.names[:1] == ["crunch"])
    stacks = [sample.names[:3] for sample in samples[first:]
              if sample.complete and sample.names[0] in ("crunch", "stay")]
    assert len(stacks) > 0.9 * len(samples) > 30
    assert {tuple(stack) for stack in stacks} == {("crunch", "serve", "main"),
                                                  ("stay", "serve", "main")}


@pytest.mark.parametrize("how", ["copied", "remapped"])
def test_moved_text_is_named_and_unwound(how):
    assert_named_and_whole(bpfthr.record([program("stacks/moved_text"), how]).samples)


def test_text_that_was_moved_before_the_recording(spawn):
    target = spawn([program("stacks/moved_text"), "copied", "wait"], stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE)
    target.stdout.readline()
    with bpfthr.attach("-p", target.pid) as recorder:
        target.communicate(b"\n")
        assert_named_and_whole(recorder.wait().samples)


def test_other_code_in_the_place_of_text_does_not_get_its_names():
    samples = bpfthr.record([program("stacks/moved_text"), "replaced"]).samples
    assert sum(sample.frames[0]["module"] == "[jit]" for sample in samples) > len(samples) / 2
    assert not any("crunch" in sample.names for sample in samples)


def test_node_on_huge_pages():
    script = "for (let i = 0; i < 300; i++) JSON.parse(JSON.stringify(Array(20000).fill('a')))"
    samples = bpfthr.record([require("node"), "--use-largepages=on", "-e", script]).samples
    assert sum(sample.complete and any("Json" in (name or "") for name in sample.names)
               for sample in samples) > len(samples) / 3
