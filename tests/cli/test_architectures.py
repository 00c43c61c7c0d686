"""A profile from either architecture opens on the other."""

import pytest

from support import bpfthr
from support.environment import ROOT

pytestmark = [pytest.mark.guest, pytest.mark.arm64_guest]


def fixture(name):
    return bpfthr.Profile(ROOT / "tests/fixtures" / name)


def test_a_profile_from_x86_64():
    profile = fixture("version-1.data")
    assert [profile.info[key] for key in ("architecture", "samples", "frames", "named_frames")] == [
        "x86_64", 2740, 41180, 7886]
    assert "entry_SYSCALL_64_after_hwframe" in profile.text("export", "-f", "folded")


def test_a_profile_from_arm64():
    """Of `shapes interrupted_frameless`, built with signed return addresses."""
    profile = fixture("arm64.data")
    assert (profile.info["architecture"], len(profile.samples)) == ("aarch64", 185)
    assert (";main;interrupted_frameless;count_to;__kernel_rt_sigreturn;timer_handler;leaf;"
            "witness_spin 82\n") in profile.text("export", "-f", "folded")
