"""Running programs, and measuring what they cost."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Literal, Sequence

Command = Sequence[object]


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output(command: Command, **options: Any) -> str:
    text: str = subprocess.run(words(command), check=True, capture_output=True, text=True,
                               errors="replace", **options).stdout
    return text


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.005)


@contextlib.contextmanager
def background(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """The process and its group are killed when the block ends."""
    with subprocess.Popen(words(command), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@dataclass(frozen=True)
class Cost:
    """Of a process and the children that it waited for."""

    wall_s: float
    cpu_s: float
    peak_bytes: int


class Measured(contextlib.ExitStack):
    """A program running under GNU time: a child of Python would inherit Python's peak memory."""

    def __init__(self, command: Command, stdout: Path | str = os.devnull, **options: Any) -> None:
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._peak, self._stderr = folder / "peak", folder / "stderr"
        self._started = time.monotonic()
        with open(stdout, "wb") as out, self._stderr.open("wb") as err:
            self._time = self.enter_context(background(
                ["/usr/bin/time", "-q", "-f", "%M", "-o", self._peak, *command],
                stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options))

    def __exit__(self, *exception: Any) -> Literal[False]:
        super().__exit__(*exception)
        return False

    @property
    def pid(self) -> int:
        return int(Path(f"/proc/{self._time.pid}/task/{self._time.pid}/children").read_text())

    @property
    def messages(self) -> str:
        return self._stderr.read_text(errors="replace")

    def has_said(self, text: str) -> bool:
        if self._time.poll() is not None:
            raise subprocess.CalledProcessError(self._time.returncode, self._time.args,
                                                stderr=self.messages)
        return text in self.messages

    def wait(self) -> Cost:
        _, status, usage = os.wait4(self._time.pid, 0)
        wall_s = time.monotonic() - self._started
        # perf ends by raising the signal that stopped it, and austin exits with its negative.
        code = os.waitstatus_to_exitcode(status)
        if code not in (0, 128 + signal.SIGINT, 256 - signal.SIGINT):
            raise subprocess.CalledProcessError(code, self._time.args, stderr=self.messages)
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, int(self._peak.read_text()) * 1024)

    def interrupt(self) -> Cost:
        os.kill(self.pid, signal.SIGINT)
        return self.wait()


def measure(command: Command, stdout: Path | str = os.devnull) -> Cost:
    with Measured(command, stdout) as running:
        return running.wait()
