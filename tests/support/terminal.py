"""Runs bpfthr on a real pseudo-terminal, and keeps the screen that a user would see."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from support import bpfthr
from support.environment import kill_group, wait_until


class Terminal:
    """`with Terminal("top", "-p", pid) as terminal:`. Other keywords are environment variables."""

    def __init__(self, *arguments, columns=100, rows=30, **environment):
        import pyte  # Guests load this file, and lack the emulator.

        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.resize(columns, rows)
        self.first_modes = self.modes
        inherited = {name: value for name, value in os.environ.items()
                     if name not in ("COLUMNS", "LINES", "NO_COLOR", "LC_ALL", "LC_CTYPE")}
        self.process = subprocess.Popen(
            bpfthr.command_line(*arguments), stdin=self.slave, stdout=self.slave,
            stderr=self.slave, start_new_session=True,
            env=inherited | {"TERM": "linux", "LANG": "C.UTF-8"} | environment,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill_group(self.process)
        for fd in self.master, self.slave:
            with contextlib.suppress(OSError):
                os.close(fd)

    @property
    def modes(self):
        return termios.tcgetattr(self.slave)

    @property
    def text(self):
        while select.select([self.master], [], [], 0)[0]:
            data = os.read(self.master, 65536)
            self.output += data
            self.stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def wait_for(self, condition):
        """`condition` is text to appear, or a function of the screen's text. Returns the screen."""
        def screen_if_met():
            running = self.process.poll() is None
            text = self.text
            met = condition in text if isinstance(condition, str) else condition(text)
            assert met or running, text
            return met and (text or " ")

        return wait_until(screen_if_met, f"the screen shows {condition!r}")

    def wait(self, status=0):
        self.wait_for(lambda _: self.process.returncode is not None)
        bpfthr.check_ending(self.process.returncode, self.output.decode(errors="replace"), status)
