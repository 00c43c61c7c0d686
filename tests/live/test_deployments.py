"""The daemon, with exactly the privileges that the files in deploy/ give it."""

import json
import os
import platform
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from support import bpfthr
from support.cgroups import Cgroup, hierarchy
from support.deploy import MANIFEST, USERS, write_unit
from support.environment import BINARY, CAN_RUN_TOOLS, TIMEOUT, program, require, wait_until
from support.guest import PARANOIA, setting
from support.names import build_id_path, split_off_debug_file, tool
from support.runtimes import APP, Containerd, image_name, make_root

pytestmark = pytest.mark.guest_only

# What containerd gives a container that drops nothing.
USUAL_CAPABILITIES = """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE
                        NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT""".split()
ENTRY_POINT = "/usr/bin/bpfthr"
WITHOUT_SYS_ADMIN = ["BPF", "CHECKPOINT_RESTORE"]
POD_FIELDS = {"spec.nodeName": "worker-7.example.org"}


def does(sample, fruit):
    return sample.complete and f"{fruit}_work" in sample.names


def is_in(sample, **facts):
    return facts.items() <= (sample.container or {}).items()


def wait_for_work(folder, wanted):
    """Until the daemon has written a sample for each of the named conditions."""
    def has_all():
        time.sleep(1)  # Reading without a pause would leave an emulated daemon no time.
        # This fails, with no output, until there is such a sample.
        script = bpfthr.run("script", "--json", "-i", folder, "--focus", "_work$", status=None)
        samples = [bpfthr.Sample(json.loads(line)) for line in script.stdout.splitlines()]
        missing = [name for name, is_wanted in wanted.items() if not any(map(is_wanted, samples))]
        print("missing:", missing)
        return not missing

    wait_until(has_all, "the daemon has profiled every tenant")


def serve_debug_file(fruit, path):
    """A tenant whose names are only in ./served, which is laid out as a debuginfod server."""
    shutil.copy(program(f"tenant-{fruit}"), path)
    build_id = "".join(Path(build_id_path(path)).with_suffix("").parts[1:])
    split_off_debug_file(path, f"served/buildid/{build_id}/debuginfo")
    return Path(path).absolute()


def make_image(folder):
    """With the library that bpfthr loads only on need."""
    library = f"/usr/lib/{platform.machine()}-linux-gnu/libdebuginfod.so.1"
    return make_root(make_root(folder, library, library), BINARY, ENTRY_POINT)


def ctr_options(pod, capabilities):
    """The pod's one container, as containerd's CRI plugin would run it. Its volumes are made here,
    under their names."""
    (container,) = pod["containers"]
    security = container["securityContext"]
    assert security["capabilities"]["drop"] == ["ALL"] and security["runAsUser"] == 0
    options = [*(f"--cap-drop=CAP_{name}" for name in USUAL_CAPABILITIES),
               *(f"--cap-add=CAP_{name}" for name in capabilities),
               *["--with-ns=pid:/proc/1/ns/pid"] * pod["hostPID"], "--with-ns=cgroup:",
               *["--read-only"] * security["readOnlyRootFilesystem"],
               *["--seccomp"] * (security["seccompProfile"]["type"] == "RuntimeDefault")]
    for variable in container["env"]:
        value = variable.get("value") or POD_FIELDS[variable["valueFrom"]["fieldRef"]["fieldPath"]]
        options.append(f"--env={variable['name']}={value}")
    for mount in container["volumeMounts"]:
        volume = Path(mount["name"]).absolute()
        volume.mkdir()
        options.append(f"--mount=type=bind,src={volume},dst={mount['mountPath']},options=rbind:rw")
    return options


@pytest.mark.parametrize("paranoia, state, root", [
    pytest.param(3, "/run/k0s/containerd", "/var/lib/k0s/containerd", id="k0s"),
    pytest.param(2, "/run/containerd", "/var/lib/containerd", id="without-sys-admin",
                 marks=pytest.mark.matrix)])
def test_the_daemon_set_profiles_another_container(tmp_path, paranoia, state, root):
    """BPFTHR_IMAGE may name the exported files of an image built from deploy/Containerfile."""
    pod = list(yaml.safe_load_all(MANIFEST.read_text()))[1]["spec"]["template"]["spec"]
    capabilities = pod["containers"][0]["securityContext"]["capabilities"]["add"]
    if paranoia == 2:
        capabilities = {*capabilities, *WITHOUT_SYS_ADMIN} - {"SYS_ADMIN"}
    image = os.environ.get("BPFTHR_IMAGE") or make_image(tmp_path / "image")
    options = [*ctr_options(pod, capabilities),
               f"--env=DEBUGINFOD_URLS=file:///proc/1/root{tmp_path}/served"]
    with setting(PARANOIA, paranoia), Containerd.running(tmp_path) as node:
        node.sandbox.run("sh", "-ec", f"""mkdir -p {state} {root}
            mount --rbind {tmp_path}/state {state}; mount --bind {tmp_path}/root {root}""")
        node.launch("-d", "web", "apple", 1e9)
        daemon, log = node.sandbox.start(
            *node.client, "run", "--cgroup", f"{node.cgroup.path}/bpfthr", *options, "--rootfs",
            image, "bpfthr", ENTRY_POINT, *pod["containers"][0]["args"])
        wait_until(lambda: daemon.poll() is not None or "recording" in log.read_text(), "it starts")
        assert daemon.poll() is None, log.read_text()
        wait_for_work("profiles", {"a container": lambda sample: sample.exe == APP and does(
            sample, "apple") and is_in(sample, name="web", image=image_name("apple"))})
        if CAN_RUN_TOOLS:
            node.sandbox.start(serve_debug_file("pear", "stripped"), 1e9)
            wait_for_work("profiles", {"downloaded names": lambda sample: does(sample, "pear")})
    assert bpfthr.Profile("profiles").info["host"] == POD_FIELDS["spec.nodeName"]


class Systemd:
    """A real one, as process 1 of namespaces of its own, with ./var as /var/lib."""

    BOOT = """mount -t tmpfs tmpfs /run; mount --bind var /var/lib; mount --bind cache /var/cache
        mount --bind etc/passwd /etc/passwd; mount --bind etc/group /etc/group
        exec env -i container=test SYSTEMD_UNIT_PATH=$PWD/units /lib/systemd/systemd \\
            --unit=bpfthr.service --default-standard-output=null"""

    def __init__(self, spawn, cgroup):
        for name in ("sysinit", "basic"):
            Path(f"units/{name}.target").write_text("[Unit]\nDefaultDependencies=no\n")
        holder = spawn(cgroup.command("unshare", "--mount", "--pid", "--fork", "--mount-proc",
                                      "sh", "-ec", self.BOOT))
        self.enter = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt",
                      f"--pid=/proc/{holder.pid}/ns/pid_for_children"]

    def control(self, *words):
        subprocess.run([*self.enter, "systemctl", *words], check=True, timeout=TIMEOUT)

    def start(self, name, kind, command):
        Path(f"units/{name}.service").write_text(f"[Service]\nType={kind}\nExecStart={command}\n")
        self.control("start", name)


def install_unit(settings):
    """As the package would, with `settings` in /etc/default/bpfthr."""
    for folder in ("units/bpfthr.service.d", "var", "cache", "etc"):
        Path(folder).mkdir(parents=True)
    for name in ("passwd", "group"):
        shutil.copy(f"/etc/{name}", "etc")
    tool("systemd-sysusers", "--root", Path.cwd(), USERS)
    shutil.copy(BINARY, "var/bpfthr-under-test")
    write_unit(Path("units"), "/var/lib/bpfthr-under-test")
    Path("var/settings").write_text(settings)
    Path("units/bpfthr.service.d/test.conf").write_text(
        "[Service]\nEnvironmentFile=/var/lib/settings\n"
        f"StandardOutput=append:{Path.cwd()}/log\n")
    Path("log").touch()


def make_bundle(fruit, cgroup):
    make_root(Path("bundle/rootfs"), program(f"tenant-{fruit}"))
    tool("runc", "spec", "--bundle", "bundle")
    config = json.loads(Path("bundle/config.json").read_text())
    config["process"] |= {"terminal": False, "args": [APP, "1e9"]}
    config["linux"]["cgroupsPath"] = f"{cgroup.path}/web"
    Path("bundle/config.json").write_text(json.dumps(config))
    return Path("bundle").absolute()


def test_the_unit_names_services_containers_generated_code_and_what_has_exited(spawn, tmp_path):
    require("systemctl")
    if not (hierarchy() / "cgroup.controllers").exists():
        pytest.skip("this needs cgroup v2")
    # Emulated, it would be over its budget and lower the rate.
    install_unit(f'BPFTHR_OPTIONS="--max-cpu 1000"\nDEBUGINFOD_URLS=file://{tmp_path}/served\n')
    private = serve_debug_file("apple", "stripped")
    private.chmod(0o700)
    brief, jit = (shutil.copy(program(f"tenant-{name}"), tmp_path) for name in ("pear", "jit"))
    runc = require("runc")
    with Cgroup() as cgroup:
        systemd = Systemd(spawn, cgroup)
        wait_until(lambda: "bpfthr: " in Path("log").read_text(), "the daemon speaks")
        # Stopped, the daemon learns of this program only after it has exited.
        systemd.control("kill", "--signal=STOP", "bpfthr")
        systemd.start("exited", "oneshot", f"{brief} 500")
        systemd.control("kill", "--signal=CONT", "bpfthr")
        # These go on until they are seen: a guest's libraries may be too slow to be read at once.
        systemd.start("runc", "oneshot", f"{runc} run -d -b {make_bundle('pear', cgroup)} web")
        systemd.start("service", "exec", f"nice -n 19 {private} 1e9")
        systemd.start("jit", "exec", f"nice -n 19 {jit} {'generated_work ' * 2000}")
        wait_for_work("var/bpfthr", {
            "a service": lambda sample: does(sample, "apple") and sample.unit == "service.service",
            "what has exited": lambda sample: "pear_work" in sample.names and sample.exe == brief,
            "a container": lambda sample: does(sample, "pear") and is_in(sample, name="web"),
            "generated code": lambda sample: "generated_work" in sample.names})
    assert "openat2" not in Path("log").read_text()
    assert Path("var/bpfthr").stat().st_uid != 0
