"""Shows each case of a cmocka program to pytest. The program runs once, for all of its cases."""

import re
import subprocess
import tempfile
from functools import cached_property

import pytest

from support.environment import BUILD, ROOT, TIMEOUT

DECLARATION = re.compile(r"\bcmocka_unit_test\w*\(\s*(\w+)")
RESULT = re.compile(r"\[ RUN +\] (\w+)\n(.*?)\[ +(OK|FAILED|SKIPPED) +\] \1\n", re.DOTALL)


class Program(pytest.File):
    def collect(self):
        names = DECLARATION.findall(self.path.read_text(errors="replace"))
        if not names:
            raise self.CollectError("no cmocka_unit_test() was found")
        for name in names:
            case = Case.from_parent(self, name=name)
            case.add_marker("quick")
            yield case

    @cached_property
    def run(self):
        binary = BUILD / self.path.relative_to(ROOT).with_suffix("")
        with tempfile.TemporaryDirectory() as folder:
            return subprocess.run([binary], cwd=folder, stdout=subprocess.PIPE, timeout=TIMEOUT,
                                  stderr=subprocess.STDOUT, text=True, errors="replace")


class Case(pytest.Item):
    def runtest(self):
        run = self.parent.run
        results = {name: (verdict, said) for name, said, verdict in RESULT.findall(run.stdout)}
        verdict, said = results.get(self.name, ("MISSING", run.stdout))
        if verdict == "SKIPPED":
            pytest.skip(said.strip() or "the case skipped itself")
        if verdict != "OK":
            pytest.fail(said[-4000:], pytrace=False)
        # A leak or a crash may belong to any of the cases.
        if run.returncode and all(verdict != "FAILED" for verdict, _ in results.values()):
            pytest.fail(f"status {run.returncode}: {run.stdout[-4000:]}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name
