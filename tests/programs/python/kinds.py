"""Reaches `spin` in every way that Python has of calling."""

import asyncio
import hashlib
import importlib
import os
import sys
import threading
from pathlib import Path

from witness import spin, testify


class Outer:
    class Inner:
        def __init__(self):
            spin()

        @property
        def größe_函数(self):
            return spin()


def numbers():
    spin()
    yield 1
    try:
        yield 2
    finally:
        spin()


def delegate():
    yield from numbers()


async def leaf():
    await asyncio.sleep(0)
    spin()


async def tasks():
    await asyncio.gather(leaf(), leaf())


def descend(depth):
    return descend(depth - 1) if depth else spin()


def through_c(depth):
    return list(map(through_c, [depth - 1])) if depth else spin()


def without_the_gil():
    testify(hashlib.pbkdf2_hmac, "sha256", b"password", b"salt", 50000)


def imports():
    sys.path.insert(0, os.getcwd())
    for folder in "ab":
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "__init__.py").write_text("import witness\nwitness.spin()\n")
        importlib.invalidate_caches()
        importlib.import_module(folder)


def code_at_reused_addresses():
    for number in range(10, 50):
        source = "\n" * (number % 3) + f"def made_{number}():\n spin(3)\nmade_{number}()"
        scope = {"spin": spin}
        exec(compile(source, f"<text {number}>", "exec"), scope)
        scope.clear()


def long_function():
    exec("x = 0\n" + "x = (x + 1) * 2 % 7\n" * 1200 + "\n" * 400 + "spin()", {"spin": spin})


def threads():
    started = [threading.Thread(target=target) for target in (spin, without_the_gil, spin)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def forked():
    if not os.fork():
        spin()
        os._exit(0)
    os.wait()


sys.dont_write_bytecode = True
sys.setrecursionlimit(5000)
Outer.Inner().größe_函数
sorted([1], key=lambda _: spin())
[spin() for _ in "a"]
list(delegate())
asyncio.run(tasks())
descend(1000)
through_c(30)
imports()
code_at_reused_addresses()
long_function()
threads()
forked()
