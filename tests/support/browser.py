"""Drives pages in Chromium, through tests/browser/viewer.mjs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.environment import ROOT, TIMEOUT, require

NODE_MODULES = ROOT / "build/tools/node_modules"


def npm_package(name):
    """Where it is installed. Without it the test is skipped, or in CI fails."""
    if not (NODE_MODULES / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"npm's {name} is not installed")
    return NODE_MODULES / name


def visit(page, *steps):
    """Returns what the steps saw, once sure that the page had no error and requested nothing."""
    result = subprocess.run(
        [require("node"), ROOT / "tests/browser/viewer.mjs", require("chromium"), Path(page)],
        input=json.dumps(steps), capture_output=True, text=True, timeout=2 * TIMEOUT,
        env=os.environ | {"NODE_PATH": str(npm_package("puppeteer-core").parent)})
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert (report["errors"], report["requests"]) == ([], [])
    return report["seen"]
