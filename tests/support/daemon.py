"""Running `bpfthr daemon`, and asking its HTTP server."""

import http.client
import re
from pathlib import Path

from support import bpfthr
from support.environment import TIMEOUT, wait_until


class Daemon(bpfthr.Running):
    """Listens on a free loopback port. The options must name a target."""

    def __init__(self, *options, folder="profiles", headers=None, **popen_options):
        # A sanitizer, or an emulator, is no reason to lower the rate or drop caches.
        generous = ["--max-cpu", 1000, "--max-memory", "4G"]
        super().__init__("daemon", "--dir", folder, "--listen", 0, "-F", bpfthr.RATE, *generous,
                         *options, output=folder, **popen_options)
        self.headers = headers or {}

    @property
    def port(self):
        return int(re.search(r"listening on http://127.0.0.1:(\d+)/", self.messages)[1])

    @property
    def files(self):
        return sorted(Path(self.output).glob("bpfthr-*.data"))

    def get(self, path, method="GET", headers=None):
        """The response, with its `body`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            connection.request(method, path, headers=self.headers if headers is None else headers)
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        return {name: float(value) for name, value
                in (line.split() for line in lines if not line.startswith("#"))}

    def wait_for_rise(self, name, by=1):
        wanted = self.metrics()[name] + by
        wait_until(lambda: self.metrics()[name] >= wanted, f"{name} reaches {wanted}")
