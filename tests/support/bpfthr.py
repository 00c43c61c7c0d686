"""Runs the binary under test. Paths are relative to the test's own folder."""

import json
import re
import signal
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from support.environment import BINARY, TIMEOUT, kill_group, wait_until

RATE = 997
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")


def command_line(*arguments, under=()):
    """`under` is a command that runs bpfthr, such as `unshare`."""
    return [str(word) for word in (*under, BINARY, *arguments)]


def check_ending(status, messages, expected):
    assert not SANITIZER_REPORT.search(messages), messages
    assert expected is None or status == expected, f"status {status}: {messages}"


def run(*arguments, status=0, under=(), **options):
    """Gives a CompletedProcess with text. `status=None` accepts any; `options` are Popen's."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT,
                "encoding": "utf-8", "errors": "surrogateescape"}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    result = subprocess.run(command_line(*arguments, under=under), **defaults | options)
    check_ending(result.returncode, result.stderr or "", status)
    return result


def refusal(*arguments, **options):
    """Checks that bpfthr fails with exactly one error, and returns that line."""
    result = run(*arguments, status=None, **options)
    errors = [line for line in result.stderr.splitlines() if line.startswith("bpfthr: error: ")]
    assert result.returncode > 0 and len(errors) == 1, f"{result.returncode}: {result.stderr}"
    return errors[0]


class Sample:
    """An object of `script --json`, with its keys as attributes."""

    off_cpu = None

    def __init__(self, fields):
        self.__dict__.update(fields)

    @property
    def names(self):
        """Of the user frames, leaf first; None where unknown."""
        return [frame["name"] for frame in self.frames if not frame["kernel"]]

    def __repr__(self):
        return f"<{self.time} {self.pid}/{self.tid} {self.comm!r} {self.exe} {self.names[:12]}>"


class Profile:
    """A file or folder, as the readers show it. `messages` is what its recorder said."""

    def __init__(self, path, messages=""):
        self.path = Path(path).absolute()
        self.messages = messages

    def text(self, reader, *options):
        return run(reader, "-i", self.path, *options).stdout

    def json(self, reader, *options):
        return json.loads(self.text(reader, "--json", *options))

    def script(self, *options):
        lines = self.text("script", "--json", *options).split("\n")
        return [Sample(json.loads(line)) for line in lines if line]

    @cached_property
    def samples(self):
        return self.script()

    @cached_property
    def info(self):
        return self.json("info")


def record(command, *options, output="bpfthr.data", **run_options):
    """Records a command to its end."""
    result = run("record", "-o", output, *options, "--", *command, **run_options)
    return Profile(output, result.stderr)


class Running:
    """`record` or `daemon` in the background. Sampling is live inside the `with` block."""

    def __init__(self, *arguments, output="bpfthr.data", under=(), **options):
        """`output` is where the arguments make it write; `options` are Popen's."""
        self.output = Path(output).absolute()
        self._stderr = tempfile.NamedTemporaryFile("a", prefix="bpfthr-stderr-")
        self.process = subprocess.Popen(command_line(*arguments, under=under), stderr=self._stderr,
                                        start_new_session=True,
                                        **{"stdin": subprocess.DEVNULL} | options)

    def __enter__(self):
        try:
            self.wait_for_message("recording")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        kill_group(self.process)
        self._stderr.close()

    @property
    def messages(self):
        return Path(self._stderr.name).read_text(errors="surrogateescape")

    def wait_for_message(self, text):
        wait_until(lambda: self.process.poll() is not None or text in self.messages,
                   f"bpfthr says {text!r}")
        assert text in self.messages, f"status {self.process.returncode}: {self.messages}"

    def wait(self, status=0):
        """Lets it end by itself, and returns its Profile."""
        check_ending(self.process.wait(TIMEOUT), self.messages, status)
        return Profile(self.output, self.messages)

    def stop(self, how=signal.SIGINT, status=0):
        self.process.send_signal(how)
        return self.wait(status)


def attach(*options, output="bpfthr.data", **popen_options):
    """`with attach("-p", pid) as recorder: ...; profile = recorder.stop()`"""
    return Running("record", "-o", output, *options, output=output, **popen_options)
