"""Runs the histories of tests/programs/histories/."""

import subprocess

from support import bpfthr, witness
from support.environment import TIMEOUT, program

NOBODY = 65534


def record_exactly(history, *arguments, options=()):
    """Records a history, and checks every sample that has a witness."""
    profile = bpfthr.record([program("east"), history, *arguments], *options)
    witness.score(profile.samples).assert_exact()
    return profile


class Waiting:
    """A history that has come to the point where it waits for a recorder of `id`."""

    def __init__(self, spawn, history, *arguments, path=None):
        self.process = spawn([path or program("east"), history, *arguments],
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.id = int(self.process.stdout.readline())

    def go_on(self):
        self.process.stdin.write(b"\n")

    def finish(self):
        self.go_on()
        assert self.process.wait(TIMEOUT) == 0

    def record_the_rest(self, flag="-p"):
        """The recorder has to end by itself."""
        with bpfthr.attach(flag, self.id) as recorder:
            self.finish()
            return recorder.wait()


def busy_without_end(spawn):
    return spawn([program("east"), "busy", "inf"])
