"""Language frames, and the frames that readers fold into their callers."""

import gzip
import json
import re

import pytest

from support import bpfthr
from support.synthetic import frame, sample, source_frame, wait, write

MS = 1_000_000
APP = "/srv/shop/app.py"


def machinery(name):
    return frame(name, module="/usr/lib/libpython3.so", language="python")


def libc(name):
    return frame(name, module="/usr/lib/libc.so.6")


def kernel(name):
    return frame(name, kind="kernel")


def python(*names, file=APP):
    return [each for name in names for each in (machinery("evaluate"), source_frame(name, file))]


def profile_of(*samples, path="a.data", **recording):
    return bpfthr.Profile(write(path, list(samples), **recording))


def folded(profile, *options):
    lines = profile.text("export", "-f", "folded", *options).splitlines()
    return {line.rsplit(" ", 1)[0].split(";", 1)[1]: int(line.split()[-1]) for line in lines}


@pytest.fixture
def shop():
    return profile_of(
        sample([*python("serve", "price"), machinery("allocate"), machinery("collect")], count=50),
        sample([*python("serve"), machinery("call"), frame("dot", module="/opt/numpy.so"),
                *python("key")], count=30),
        sample([*python("serve"), machinery("os_read"), libc("read"), kernel("vfs_read")],
               count=15),
        sample([libc("start"), machinery("initialize")], count=5))


def test_machinery_is_folded_only_where_a_language_frame_stands_for_it(shop):
    assert folded(shop) == {"serve;price": 50, "serve;dot;key": 30, "serve;read;vfs_read": 15,
                            "start;initialize": 5}
    assert folded(shop, "--all-frames")["evaluate;serve;evaluate;price;allocate;collect"] == 50
    first = shop.json("report")["functions"][0]
    assert (first["function"], first["module"], first["language"], first["self_samples"]) == (
        "price", APP, "python", 50)


@pytest.mark.parametrize("command", [
    ["report"], ["report", "--tree"], ["report", "--timeline"], ["script"], ["diff"],
    *(["export", "-f", name] for name in
      ("svg", "pprof", "otlp", "speedscope", "firefox", "perf-script"))], ids=" ".join)
def test_every_view_folds_unless_asked_not_to(shop, command):
    def output(*options):
        inputs = [shop.path, shop.path] if command == ["diff"] else ["-i", shop.path]
        data = bpfthr.run(*command, *inputs, *options, encoding=None, errors=None,
                          stderr=None).stdout
        return gzip.decompress(data) if "pprof" in command else data

    assert b"price" in output() and b"collect" not in output()
    assert b"collect" in output("--all-frames")


def test_script_has_every_frame_and_its_language(shop):
    frames = shop.script("--fold", "libraries")[80].frames
    assert [(each["name"], each["language"]) for each in frames] == [
        ("vfs_read", None), ("read", None), ("os_read", None), ("serve", "python"),
        ("evaluate", None)]
    assert (frames[3]["file"], frames[3]["line"], frames[3]["address"]) == (APP, 1, None)


def test_filters_and_function_arguments_see_folded_frames(shop):
    assert folded(shop, "--focus", "allocate") == {"serve;price": 50}
    assert "serve;price" not in folded(shop, "--ignore", "allocate")

    def nodes(*options):
        return [(node["function"], node["self_samples"])
                for node in shop.json("report", *options)["nodes"]]

    assert [name for name, _ in nodes("--callers", "allocate")] == ["allocate", "price", "serve"]
    assert nodes("--callees", "allocate") == [("allocate", 0), ("collect", 50)]
    assert nodes("--callees", "ri") == [("price", 50)]


def test_the_kernel_libraries_and_modules_fold_on_request():
    inlined = frame("main", file="/src/main.cc", inlined=[("push_back", "/usr/include/vector", 9)])
    profile = profile_of(
        sample([libc("start"), "main", libc("write"), kernel("vfs_write")], count=4),
        sample([libc("start"), inlined], count=3),
        sample([libc("start"), kernel("fault")], count=2),
        sample([kernel("kworker")]),
        sample([*python("view"), *python("query", file="/env/site-packages/orm.py")], count=7))
    assert folded(profile, "--fold", "kernel") == {
        "start;main;write": 4, "start;main;push_back": 3, "start": 2, "kworker": 1,
        "view;query": 7}
    assert folded(profile, "--fold", "libraries") == {"main": 7, "start": 2, "kworker": 1,
                                                      "view": 7}
    assert folded(profile, "--fold", "libc*", "--fold", "orm.py") == {
        "main;vfs_write": 4, "main;push_back": 3, "start;fault": 2, "kworker": 1, "view": 7}


def test_names_are_a_languages_own():
    profile = profile_of(
        sample([source_frame("_ZN3fooEv", APP), source_frame(None, APP, address=1)]),
        sample([source_frame("_ZN3fooEv", APP), source_frame(None, "/b.py", address=2)]))
    assert folded(profile) == {"_ZN3fooEv;[unnamed python code]": 2}
    assert len(profile.json("report")["functions"]) == 2


def test_folded_machinery_needs_no_names():
    profile = profile_of(sample([machinery(None), source_frame("main", APP)], count=200))
    assert not profile.json("report")["warnings"]
    assert "have no name" in profile.json("report", "--all-frames")["warnings"][0]


def checkout(root, path, counts):
    files = [f"{root}/a/__init__.py", f"{root}/b/__init__.py", f"{root}/app.py", "/usr/lib/app.py"]
    return profile_of(*(sample(python("<module>", file=file), count=count)
                        for file, count in zip(files, counts) if count), path=path)


def test_functions_of_one_name_are_told_apart_by_their_files():
    profile = checkout("/v1", "a.data", [10, 20, 30, 40])
    assert folded(profile) == {"<module> in a/__init__.py": 10, "<module> in b/__init__.py": 20,
                               "<module> in v1/app.py": 30, "<module> in lib/app.py": 40}
    assert re.search(r" 10  <module> +a/__init__.py$", profile.text("report"), re.M)
    assert "any of 4" in bpfthr.refusal("report", "-i", profile.path, "--callers", "<module>")
    assert profile.json("report", "--callers", "b/__init__")["nodes"][0]["total_samples"] == 20


@pytest.mark.parametrize("before, after, pairs", [
    ([10, 20, 30, 40], [11, 21, 31, 41], [(10, 11), (20, 21), (30, 31), (40, 41)]),
    ([10, 0, 30, 40], [0, 21, 31, 0], [(0, 21), (10, 0), (30, 31), (40, 0)])])
def test_diff_matches_functions_across_checkouts(before, after, pairs):
    sides = checkout("/v1", "a.data", before).path, checkout("/ci/v2", "b.data", after).path
    functions = json.loads(bpfthr.run("diff", *sides, "--json").stdout)["functions"]
    assert sorted((each["self"]["before_ns"] / MS, each["self"]["after_ns"] / MS)
                  for each in functions) == pairs


def test_a_pool_with_no_code_of_its_own_is_known_by_its_language_frames():
    stack = [*python("_worker", file="/usr/lib/python3/pool.py"), libc("sem_wait_slowly" * 3),
             libc("wait_until_cancelled" * 2), kernel("__x64_sys_futex")]
    profile = profile_of(*(sample(stack, tid=tid, time=1, wait=wait(900 * MS, "lock"))
                           for tid in (101, 102, 103)), duration=1000 * MS)
    assert "idle: 3 threads (app) in _worker > … > futex" in profile.text("report", "--off-cpu")


def test_waits_read_by_their_language_frames():
    def blocked(stack, lock, tid, ms):
        return sample([*stack, machinery(lock), libc("sem_wait"), kernel("__x64_sys_futex")],
                      tid=tid, time=1, wait=wait(ms * MS, "lock"))

    lock = "PyThread_acquire_lock"
    profile = profile_of(
        blocked(python("worker", "Queue.get", "Condition.wait"), lock, 101, 990),
        blocked(python("crunch"), "take_gil", 102, 300),
        blocked([*python("crunch"), machinery("other_path")], "take_gil", 103, 300),
        blocked(python("crunch"), lock, 104, 200), duration=1000 * MS)
    assert [(place["lock_function"], place["idle"], place["total_ns"] // MS)
            for place in profile.json("report", "--off-cpu")["waits"]] == [
        ("take_gil", False, 600), (lock, False, 200), (None, True, 990)]
    assert re.search(r"lock under take_gil: .*\n +in  crunch > sem_wait > futex\n",
                     profile.text("report", "--off-cpu"))
