"""Lets a Python program testify to its own stack: see tests/support/languages.py."""

import json
import os
import sys
import threading
import time


def name_of(code):
    return getattr(code, "co_qualname", code.co_name)


def testify(action, *arguments):
    """The action must run no Python code."""
    start = time.monotonic_ns()
    action(*arguments)
    end = time.monotonic_ns()
    report(start, end, sys._getframe(), -3, -1)


def spin(milliseconds=20):
    until = time.thread_time() + milliseconds / 1000
    start = time.monotonic_ns()
    while time.thread_time() < until:
        for count in range(2000):
            count *= count
    end = time.monotonic_ns()
    report(start, end, sys._getframe(), -5, -1)


def report(start, end, frame, first, last):
    stack = []
    while frame:
        code, line = frame.f_code, frame.f_lineno
        stack.append([name_of(code), code.co_filename, line + first, line + last])
        frame, first, last = frame.f_back, 0, 0
    span = {"pid": os.getpid(), "tid": threading.get_native_id(), "start": start, "end": end,
            "stack": stack}
    os.write(1, (json.dumps(span) + "\n").encode())
