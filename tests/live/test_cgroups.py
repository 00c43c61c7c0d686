"""--cgroup, and what samples say of their cgroup, also from inside namespaces."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.cgroups import Cgroup, hierarchy, mounts
from support.daemon import Daemon
from support.environment import IN_GUEST, program, wait_until

ID = "4f2a" * 16


@pytest.fixture
def cgroup():
    with Cgroup() as made:
        yield made


def spin_in(cgroup, milliseconds=100):
    subprocess.run(cgroup.command(program("spin"), milliseconds), check=True)


def waiting_spinner(spawn, cgroup, milliseconds=100):
    process = spawn(cgroup.command(program("spin"), milliseconds, "--attach"),
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def spinning(profile):
    return [sample for sample in profile.samples if "inner" in sample.names]


@pytest.mark.guest
def test_it_takes_the_tasks_that_are_there_and_that_come_but_no_others(cgroup, spawn):
    early = waiting_spinner(spawn, cgroup.child("early"))
    with bpfthr.attach("-F", bpfthr.RATE, "--cgroup", cgroup.path) as recorder:
        early.communicate(b"\n")
        spin_in(cgroup.child("late/deep"))
        inside = witness.windows()
        outsider = spawn([program("spin"), 100])
        outsider.wait()
        profile = recorder.stop()
    for window in inside:
        witness.score(profile.samples, [window]).assert_exact()
    assert outsider.pid not in {sample.pid for sample in profile.samples}
    assert {sample.cgroup for sample in spinning(profile)} == {
        f"{cgroup.path}/early", f"{cgroup.path}/late/deep"}
    assert all(sample.container is None for sample in profile.samples)


def test_a_running_process_is_sampled_only_while_it_is_inside(cgroup, spawn):
    target, first, second = (cgroup.child(name) for name in ("in", "in/a.service", "in/b.scope"))
    outside = cgroup.child("out")
    visitor = waiting_spinner(spawn, outside, 1e9)

    def runs_for_a_while():
        def cpu_ns():
            return int(Path(f"/proc/{visitor.pid}/schedstat").read_text().split()[0])
        start = cpu_ns()
        wait_until(lambda: cpu_ns() > start + 100e6, "the visitor has run")

    with bpfthr.attach("--cgroup", target.folder) as recorder:
        visitor.stdin.write(b"\n")
        visitor.stdin.flush()
        for place in (outside, first, outside, second, outside):
            place.add(visitor.pid)
            runs_for_a_while()
        samples = recorder.stop().samples
    places = [(sample.cgroup, sample.unit) for sample in samples]
    assert places == sorted(places)
    assert set(places) == {(first.path, "a.service"), (second.path, "b.scope")}
    assert all(sample.complete and "inner" in sample.names for sample in samples)


def test_a_cgroup_that_is_not_there_is_refused():
    for path in ("/no/such/cgroup", "/tmp", "", "/.."):
        assert str(hierarchy()) in bpfthr.refusal("record", "--cgroup", path)
    for folder, _ in mounts():
        if folder != hierarchy():
            assert "does not follow" in bpfthr.refusal("record", "--cgroup", folder)


def test_a_pod_is_chosen_and_described_by_its_runtimes_state(cgroup):
    bundle = Path(f"host/run/containerd/io.containerd.runtime.v2.task/k8s.io/{ID}")
    bundle.mkdir(parents=True)
    (bundle / "config.json").write_text(json.dumps({"annotations": {
        f"io.kubernetes.cri.{key}": value for key, value in [
            ("sandbox-name", "shop-0"), ("sandbox-namespace", "prod"), ("container-name", "app"),
            ("image-name", "shop:2")]}}))
    scope = cgroup.child(f"kubepods.slice/cri-containerd-{ID}.scope")
    with bpfthr.attach("--container", "shop-0/app", "--host-root", "host") as recorder:
        spin_in(scope)
        profile = recorder.stop()
    assert spinning(profile)[0].container == {
        "id": ID, "name": "app", "image": "shop:2", "runtime": "containerd", "pod": "shop-0",
        "pod_namespace": "prod", "pod_container": "app"}


@pytest.mark.parametrize("prefix", [
    pytest.param([], id="by-handle"),
    pytest.param(["setpriv", "--bounding-set=-dac_read_search"], id="by-process"),
    pytest.param(["unshare", "--cgroup"], id="cgroup-namespace"),
    pytest.param(["unshare", "--cgroup", "setpriv", "--bounding-set=-dac_read_search"],
                 id="by-walk"),
])
def test_the_true_path_of_an_older_cgroup_is_found(cgroup, spawn, prefix):
    older = cgroup.child("older")
    process = waiting_spinner(spawn, older)
    with bpfthr.attach("-p", process.pid, under=cgroup.child("own").command(*prefix)) as recorder:
        process.communicate(b"\n")
        profile = recorder.wait()
    assert {sample.cgroup for sample in spinning(profile)} == {older.path}


@pytest.mark.guest
def test_in_a_nested_pid_namespace_ids_are_that_namespaces():
    nest = ["unshare", "--pid", "--fork", "--mount-proc"]
    profile = bpfthr.record([program("spin"), 100], under=nest * 2)
    witness.score(profile.samples).assert_exact()
    assert all(sample.pid < 10 for sample in profile.samples)


def test_a_process_in_a_pid_namespace_has_both_pids():
    profile = bpfthr.record(["unshare", "--pid", "--fork", program("spin"), 100])
    (pid, inner_pid), = {(sample.pid, sample.inner_pid) for sample in spinning(profile)}
    assert inner_pid == 1 and pid not in (1, -1, os.getpid())


@pytest.mark.unsanitized
def test_one_busy_process_among_thousands_is_exact(cgroup, spawn):
    crowd = spawn(cgroup.command(program("crowd"), 200 if IN_GUEST else 2000),
                  stdout=subprocess.PIPE)
    crowd.stdout.readline()
    busy = waiting_spinner(spawn, cgroup)
    with bpfthr.attach("--cgroup", cgroup.path) as recorder:
        busy.communicate(b"\n")
        profile = recorder.stop()
    witness.score(profile.samples).assert_exact()


@pytest.mark.guest
@pytest.mark.matrix
def test_a_daemon_follows_a_cgroup_that_is_made_anew(cgroup, spawn):
    service = cgroup.child("service")
    with Daemon("--cgroup", service.path) as daemon:
        spin_in(service)
        service.folder.rmdir()
        daemon.wait_for_message("has been removed")
        service = cgroup.child("service")
        # It runs, and is found to be outside the target, before the daemon has looked again.
        spinner = waiting_spinner(spawn, service)
        daemon.wait_for_message("is sampled again")
        spinner.communicate(b"\n")
        folder = daemon.stop()
    first, second = witness.windows()
    for window in first, second:
        witness.score(folder.samples, [window]).assert_exact()
    assert "created again" in folder.text("report") and "error" not in folder.messages
