"""The HTML viewer, used in Chromium as a person would use it."""

from pathlib import Path

import pytest

from support import bpfthr, browser
from support.synthetic import sample, wait, write, write_random

MS = 1_000_000
LOOK = ["look"]
WEB = {"path": "/docker/4f2a", "container_id": "4f2a" * 16, "container_name": "web"}


def page(*options):
    bpfthr.run("export", "-o", "page.html", *options)
    return "page.html"


def keys(*names):
    return [["press", name] for name in names]


def write_server():
    """A second: the server parses, then emits; its child works in a container, then fails."""
    child = {"pid": 200, "comm": "child", "exe": "/bin/child", "cgroup": WEB}
    write("bpfthr.data", [
        sample("main;parse;parse;peek", count=400, time=0),
        sample("main;emit", count=300, time=700 * MS),
        sample("run;flush", count=100, time=100 * MS, tid=101, comm="io"),
        sample("start;work", count=200, time=450 * MS, **child),
        sample("main;take", time=400 * MS, value=300 * MS,
               wait=wait(300 * MS, "lock", sample("start;work", **child))),
    ], duration=1000 * MS, target="server", lost=[70], threads={(100, 100): {"start": 1 * MS}},
        processes={200: {"parent_thread": (100, 100), "start": 420 * MS, "end": 660 * MS,
                         "exit_status": 3 << 8}},
        programs={(200, "/bin/child"): {"start": 430 * MS, "from_exec": True,
                                        "arguments": ["child", "--secret"]}})


@pytest.mark.unsanitized
def test_flame_graph_and_table():
    write_server()
    first, hovered, zoomed, searched, inverted, by_total, by_name, dark, typed = browser.visit(
        page(), LOOK,
        ["hoverText", "flame", "emit"], LOOK,
        ["clickText", "flame", "emit"], LOOK, *keys("Escape"),
        *keys("/"), ["type", "^(parse|work)$"], LOOK, *keys("Escape"),
        *keys("i"), LOOK, *keys("i"),
        ["click", "[data-column=total] button"], LOOK,
        ["click", "[data-column=name] button"], LOOK,
        *keys("t"), LOOK,
        ["focus", "#flame"], *keys("ArrowDown", "ArrowRight", "ArrowDown", "Enter"), LOOK)
    assert first["total"] == "1.00 s of CPU time in 1,000 samples"
    assert "70" in first["warnings"][0]
    assert first["flame"] == ["all", "app", "child", "main", "run", "start", "emit", "parse",
                              "flush", "work", "parse", "peek"]
    assert first["table"][0] == ["40.0%", "40.0%", "peek", "app"]
    assert ["0%", "40.0%", "parse", "app"] in first["table"]
    assert hovered["tooltip"] == ["emit", "Total 300 ms (30.0%), self 300 ms (30.0%)",
                                  "/usr/bin/app"]
    assert zoomed["flame"] == ["all", "app", "main", "emit"]
    assert searched["matches"] == "60.0% matches (600 ms)" and len(searched["table"]) == 2
    assert inverted["flame"][:5] == ["all", "peek", "emit", "work", "flush"]
    assert by_total["table"][0][1:3] == ["70.0%", "main"]
    assert [row[2] for row in by_name["table"]] == sorted(row[2] for row in first["table"])
    assert dark["background"] != first["background"]
    assert typed["flame"] == ["all", "child", "start", "work"]


@pytest.mark.unsanitized
def test_timeline_and_filters():
    write_server()
    first, life, dragged, lane, container, named, typed, busiest, waits, clipped = browser.visit(
        page(), LOOK,
        ["hoverText", "timeline", "child 200"], LOOK,
        ["dragText", "timeline", "0.7s", "0.9s"], LOOK, *keys("Escape"),
        ["clickText", "timeline", "io 101"], LOOK, *keys("Escape"),
        ["select", "#container", "web"], LOOK, *keys("Escape"),
        ["select", "#thread", "io"], LOOK, *keys("Escape"),
        ["focus", "#timeline"], *keys("ArrowRight", "ArrowRight"), LOOK, *keys("Escape"),
        *keys("b"), LOOK,
        *keys("m"), ["hoverCrossing", "timeline", "0.5s", "app 100"], LOOK,
        ["dragText", "timeline", "0.6s", "0.9s"], LOOK)
    assert {"app 100", "io 101", "child 200", "•", "◆", "×"} <= set(first["timeline"])
    assert life["tooltip"] == [
        "Process child 200", "child --secret", "Started at 0.420s, forked by app 100",
        "Exec of child at 0.430s", "At 0.660s it exited with 3, after 240 ms", "CPU time: 200 ms"]
    assert dragged["flame"] == ["all", "app", "main", "emit"]
    assert dragged["total"] == "200 ms of CPU time in 200 samples"
    assert lane["chips"] == ["io 101"] and lane["flame"] == ["all", "app", "run", "flush"]
    assert container["flame"] == ["all", "child", "start", "work"]
    assert "io 101" not in container["timeline"]
    assert named["flame"] == lane["flame"]
    assert typed["chips"] == ["0.025s..0.125s"]
    assert [[text for text in seen["timeline"] if text[-3:].isdigit()] for seen in (first, busiest)
            ] == [["app 100", "io 101", "app 100", "child 200"],
                  ["app 100", "app 100", "io 101", "child 200"]]
    assert waits["total"] == "300 ms off CPU in 1 wait" and waits["flame"][-1] == "[waiting: lock]"
    assert waits["tooltip"][-1] == "Waiting here (lock) for 300 ms, woken by child 200"
    assert waits["table"][0][:3] == ["100%", "100%", "[waiting: lock]"]
    assert float(clipped["total"].split()[0]) == pytest.approx(100, abs=10)


def test_a_filtered_page_holds_nothing_of_the_rest():
    write_server()
    assert "--secret" in Path(page()).read_text()
    text = Path(page("--pid", 100, "--on-cpu")).read_text()
    assert not any(word in text for word in ("--secret", '"child"', '"work"', '"web"'))


def test_a_filtered_page_does_not_tell_a_wakers_container():
    write_server()
    text = Path(page("--pid", 100)).read_text()
    assert '"child"' in text and '"web"' not in text


def test_a_page_of_the_host_holds_no_process_of_a_container():
    write("bpfthr.data", [sample("main", count=5), sample("work", pid=200, exe="/a", cgroup=WEB)],
          programs={(200, "/a"): {"arguments": ["--sampled"]},
                    (300, "/b"): {"arguments": ["--unsampled"]}}, threads={(300, 300): {}})
    whole, host = (Path(page(*words)).read_text() for words in ([], ["--container", "[host]"]))
    for secret in ("--sampled", "--unsampled"):
        assert secret in whole and secret not in host


def test_hostile_names_stay_text():
    names = ["</script><script>document.title=1</script>", "<!--<script>", '<img src="x">',
             "__proto__", "a\u2028b\n", b"\xff"]
    write("bpfthr.data", [sample([name], comm=name, exe=name, pid=100 + index, count=10 - index,
                                 cgroup=WEB | {"container_name": name})
                          for index, name in enumerate(names)],
          target=names[0], host=names[1], notes=[names[2]])
    seen, elements = browser.visit(page(), LOOK,
                                   ["evaluate", "document.querySelectorAll('script, img').length"])
    assert [row[2] for row in seen["table"]] == [*names[:-1], "\ufffd"]
    assert seen["title"] == names[0] and names[2] in seen["warnings"] and elements == 3


@pytest.mark.unsanitized
def test_a_million_samples():
    write_random("bpfthr.data", samples=1_000_000, stacks=100_000)
    first, inverted = browser.visit(page(), LOOK, *keys("i"), LOOK)
    assert first["total"].endswith("in 1,000,000 samples") and "main" in first["flame"]
    assert inverted["total"] == first["total"] and "main" not in inverted["flame"]
