"""Real work for Python, done once for each line of input: KIND ROUNDS."""

import http.client
import importlib
import io
import logging
import sys
import threading
import unittest
from typing import Callable


def flask_server(rounds: int) -> Callable[[], object]:
    flask, serving = map(importlib.import_module, ["flask", "werkzeug.serving"])
    app = flask.Flask("shop")
    page = "{% for number in range(count) %}<li>{{ number | string | e }}</li>{% endfor %}"
    app.add_url_rule("/<int:count>", "items",
                     lambda count: flask.render_template_string(page, count=count))
    logging.disable()
    server = serving.make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def work() -> None:
        for _ in range(10 * rounds):
            connection = http.client.HTTPConnection("127.0.0.1", server.port)
            connection.request("GET", "/200")
            connection.getresponse().read()

    return work


def test_suite(rounds: int) -> Callable[[], object]:
    names = ["test.test_difflib", "test.test_fractions", "test.test_textwrap", "test.test_csv"]
    return lambda: [unittest.TextTestRunner(io.StringIO()).run(
        unittest.defaultTestLoader.loadTestsFromNames(names)) for _ in range(-(-rounds // 12))]


def numpy_work(rounds: int) -> Callable[[], object]:
    numpy = importlib.import_module("numpy")
    values = numpy.random.default_rng(1).random((400, 400))
    return lambda: [(numpy.apply_along_axis(numpy.median, 0, values), numpy.fft.fft2(values))
                    for _ in range(rounds)]


work = {"flask": flask_server, "tests": test_suite, "numpy": numpy_work}[sys.argv[1]](
    int(sys.argv[2]))
for _ in sys.stdin:
    work()
    print(flush=True)
