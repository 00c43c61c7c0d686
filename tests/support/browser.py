"""Drives pages in Chromium, through tests/browser/viewer.mjs."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.environment import ROOT, TIMEOUT, require

NODE_MODULES = ROOT / "build/tools/node_modules"
LOOK = ["look"]


def npm_package(name):
    """Where it is installed. Without it the test is skipped, or in CI fails."""
    if not (NODE_MODULES / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"npm's {name} is not installed")
    return NODE_MODULES / name


def keys(*names):
    """The steps that press these keys in turn."""
    return [["press", name] for name in names]


def _drive(page, steps):
    result = subprocess.run(
        [require("node"), ROOT / "tests/browser/viewer.mjs", require("chromium"), Path(page)],
        input=json.dumps(steps), capture_output=True, text=True, timeout=2 * TIMEOUT,
        env=os.environ | {"NODE_PATH": str(npm_package("puppeteer-core").parent)})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def visit(page, *steps):
    """Returns what the steps saw, once sure that the page had no error and requested nothing."""
    report = _drive(page, steps)
    assert (report["errors"], report["requests"]) == ([], [])
    return report["seen"]


def _weigh_stacks(profile, frames):
    weights, stack, last = Counter(), [], 0
    for event in profile["events"]:
        if stack and event["at"] > last:
            weights[tuple(stack)] += event["at"] - last
        if event["type"] == "O":
            stack.append(frames[event["frame"]]["name"])
        else:
            stack.pop()
        last = event["at"]
    return weights


def read_with_speedscope(*paths):
    """For each file, as the real speedscope understood it: {profile's name: {stack: weight}}."""
    steps = [["speedscope", str(path)] for path in paths]
    saved = _drive(npm_package("speedscope") / "dist/release/index.html", steps)["seen"]
    return [{profile["name"]: _weigh_stacks(profile, file["shared"]["frames"])
             for profile in file["profiles"]} for file in saved]
