"""The daemon, with exactly the privileges that the files in deploy/ give it."""

import os
import shutil
import time
from pathlib import Path

import pytest
import yaml

from support import bpfthr
from support.cgroups import Cgroup, hierarchy
from support.deploy import MANIFEST, write_unit
from support.environment import BINARY, program, require, wait_until
from support.guest import PARANOIA, setting
from support.runtimes import APP, Containerd, image_name, make_root

pytestmark = [pytest.mark.guest_only, pytest.mark.matrix]

# What containerd gives a container that drops nothing.
USUAL_CAPABILITIES = """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE
                        NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT""".split()
ENTRY_POINT = "/usr/bin/bpfthr"
WITHOUT_SYS_ADMIN = ["BPF", "PERFMON", "CHECKPOINT_RESTORE"]


def wait_for_work(folder, is_wanted=lambda sample: True):
    """Until the daemon has written a whole, named sample of the tenant."""
    def has_work():
        time.sleep(1)  # Reading without a pause would leave an emulated daemon no time.
        if bpfthr.run("info", "-i", folder, status=None).returncode:
            return False
        return any(sample.complete and "apple_work" in sample.names and is_wanted(sample)
                   for sample in bpfthr.Profile(folder).samples)

    wait_until(has_work, "the daemon has profiled the tenant")


def ctr_options(pod, capabilities, volume):
    """The pod's one container, as containerd's CRI plugin would run it."""
    (container,) = pod["containers"]
    (mount,) = container["volumeMounts"]
    security = container["securityContext"]
    assert security["capabilities"]["drop"] == ["ALL"] and security["runAsUser"] == 0
    return [*(f"--cap-drop=CAP_{name}" for name in USUAL_CAPABILITIES),
            *(f"--cap-add=CAP_{name}" for name in capabilities),
            *["--with-ns=pid:/proc/1/ns/pid"] * pod["hostPID"], "--with-ns=cgroup:",
            *["--read-only"] * security["readOnlyRootFilesystem"],
            *["--seccomp"] * (security["seccompProfile"]["type"] == "RuntimeDefault"),
            f"--mount=type=bind,src={volume},dst={mount['mountPath']},options=rbind:rw"]


@pytest.mark.parametrize("paranoia", [3, 2])
def test_the_daemon_set_profiles_another_container(tmp_path, paranoia):
    """BPFTHR_IMAGE may name the exported files of an image built from deploy/Containerfile."""
    pod = list(yaml.safe_load_all(MANIFEST.read_text()))[1]["spec"]["template"]["spec"]
    capabilities = pod["containers"][0]["securityContext"]["capabilities"]["add"]
    if paranoia == 2:
        capabilities = {*capabilities, *WITHOUT_SYS_ADMIN} - {"SYS_ADMIN"}
    image = os.environ.get("BPFTHR_IMAGE") or make_root(tmp_path / "image", BINARY, ENTRY_POINT)
    profiles = tmp_path / "profiles"
    profiles.mkdir()
    with setting(PARANOIA, paranoia), Containerd.running(tmp_path) as node:
        node.sandbox.run("sh", "-ec", f"""mkdir -p /run/containerd /var/lib/containerd
            mount --rbind {tmp_path}/state /run/containerd
            mount --bind {tmp_path}/root /var/lib/containerd""")
        node.launch("-d", "web", "apple", 1e9)
        daemon, log = node.sandbox.start(
            *node.client, "run", "--cgroup", f"{node.cgroup.path}/bpfthr",
            *ctr_options(pod, capabilities, profiles), "--rootfs", image, "bpfthr",
            ENTRY_POINT, *pod["containers"][0]["args"])
        wait_until(lambda: daemon.poll() is not None or "recording" in log.read_text(), "it starts")
        assert daemon.poll() is None, log.read_text()
        wait_for_work(profiles, lambda sample: sample.exe == APP and sample.container and (
            sample.container["name"], sample.container["image"]) == ("web", image_name("apple")))


def test_the_unit_profiles_another_service(tmp_path, spawn):
    """A real systemd runs it, as process 1 of namespaces of its own."""
    require("systemctl")
    if not (hierarchy() / "cgroup.controllers").exists():
        pytest.skip("this needs cgroup v2")
    for folder in ("units", "var"):
        Path(folder).mkdir()
    write_unit(Path("units"), "/var/lib/bpfthr-under-test")
    shutil.copy(BINARY, "var/bpfthr-under-test")
    shutil.copy(program("tenant-apple"), "var/tenant")
    Path("var/tenant").chmod(0o700)
    for name in ("sysinit", "basic"):
        Path(f"units/{name}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    Path("units/busy.service").write_text(
        "[Unit]\nRequires=bpfthr.service\n[Service]\nExecStart=/var/lib/tenant 1e9\n")
    boot = f"""mount -t tmpfs tmpfs /run; mount --bind var /var/lib
        umount /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup
        exec env -i container=test SYSTEMD_UNIT_PATH={tmp_path}/units /lib/systemd/systemd \\
            --unit=busy.service --default-standard-output=null"""
    with Cgroup() as cgroup:
        spawn(cgroup.command("unshare", "--mount", "--pid", "--cgroup", "--fork", "--mount-proc",
                             "sh", "-ec", boot))
        wait_for_work("var/private/bpfthr", lambda sample: sample.unit == "busy.service")
