"""The HTML viewer, used in Chromium as a person would use it."""

import re
from pathlib import Path

import pytest

from support import bpfthr, browser
from support.browser import LOOK, keys
from support.synthetic import frame, sample, source_frame, wait, write, write_random

MS = 1_000_000
WEB = {"path": "/docker/4f2a", "container_id": "4f2a" * 16, "container_name": "web"}


def page(*options):
    bpfthr.run("export", "-o", "page.html", *options)
    return "page.html"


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
        ["hoverText", "timeline", "200 child"], LOOK,
        ["dragText", "timeline", "0.7s", "0.9s"], LOOK, *keys("Escape"),
        ["clickText", "timeline", "101 io"], LOOK, *keys("Escape"),
        ["select", "#container", "web"], LOOK, *keys("Escape"),
        ["select", "#thread", "io"], LOOK, *keys("Escape"),
        ["focus", "#timeline"], *keys("ArrowRight", "ArrowRight"), LOOK, *keys("Escape"),
        *keys("b"), LOOK,
        *keys("m"), ["hoverCrossing", "timeline", "0.5s", "100 app"], LOOK,
        ["dragText", "timeline", "0.6s", "0.9s"], LOOK)
    assert {"100 app", "101 io", "200 child", "•", "◆", "×"} <= set(first["timeline"])
    assert life["tooltip"] == [
        "Process 200 child", "In web", "child --secret", "Started at 0.420s, forked by 100 app",
        "Exec of child at 0.430s", "At 0.660s it exited with 3, after 240 ms", "CPU time: 200 ms"]
    assert dragged["flame"] == ["all", "app", "main", "emit"]
    assert dragged["total"] == "200 ms of CPU time in 200 samples"
    assert lane["chips"] == ["101 io"] and lane["flame"] == ["all", "app", "run", "flush"]
    assert container["flame"] == ["all", "child", "start", "work"]
    assert "101 io" not in container["timeline"]
    assert named["flame"] == lane["flame"]
    assert typed["chips"] == ["0.025s..0.125s"]
    assert [[text for text in seen["timeline"] if text[:3].isdigit()] for seen in (first, busiest)
            ] == [["100 app", "101 io", "100 app", "200 child"],
                  ["100 app", "100 app", "101 io", "200 child"]]
    assert waits["total"] == "300 ms off CPU in 1 wait" and waits["flame"][-1] == "[waiting: lock]"
    assert waits["tooltip"][-1] == "Waiting here (lock) for 300 ms, ended by 200 child"
    assert float(clipped["total"].split()[0]) == pytest.approx(100, abs=10)


@pytest.mark.unsanitized
def test_the_address_holds_the_view():
    write_server()
    first, zoomed, whole, reloaded, back, start, forward, later, odd, several = browser.visit(
        page(), LOOK,
        ["clickText", "timeline", "100 app"], ["dragText", "timeline", "0.1s", "0.9s"],
        *keys("z", "b", "i"), ["clickText", "flame", "peek"], LOOK,
        *keys("/"), ["type", "pars"], LOOK, ["reload"], LOOK,
        ["go", -1], LOOK, ["go", -6], LOOK, ["go", 7], LOOK,
        ["go", "#event=off-cpu&function=take&wakers=true"], LOOK,
        ["go", "#event=no&time=9s..1s&zoom=x-y.z&by=__proto__&sort=-&tab=waits"],
        LOOK,
        ["go", "#"], ["clickText", "timeline", "101 io"],
        ["clickText", "timeline", "200 child", "Control"], LOOK)

    def view(seen):
        return {key: seen[key] for key in ("total", "chips", "flame", "timeline", "table")}

    amount, share = re.fullmatch(r"peek Self (\d+ ms) \((.*)\)", zoomed["zoomed"]).groups()
    assert whole["matches"] == f"{share} of all matches ({amount}), and 100% of what is in view"
    assert len(zoomed["chips"]) == 2
    assert view(reloaded) == view(forward) == view(whole) != view(zoomed)
    assert view(back) == view(zoomed), "typing is one step of the history"
    assert view(start) == view(first)
    assert later["flame"] == ["all", "child", "start", "work"]
    assert (odd["total"], odd["flame"]) == (first["total"], first["flame"])
    assert several["chips"] == ["101 io and 1 more"] and several["total"].startswith("300 ms")


@pytest.mark.unsanitized
def test_search_small_screens_and_fingers():
    write("bpfthr.data", [
        sample("main;operator[]", count=2000), sample("main;operator[]_slowly", count=1000),
        sample(["main", frame(None, function_start=0x9a99f0)], count=1000),
        *(sample(f"main;tiny_{index:04}") for index in range(4000)),
        sample("main;take", time=0, value=MS, wait=wait(MS, "lock")),
        sample("main;nap", time=MS, value=3 * MS, wait=wait(3 * MS))], duration=8000 * MS)
    search = [*keys("Escape", "Escape", "/")]
    (exact, unnamed, first, second, marker, middling, small, tapped, zoomed, lane, inverted, narrow,
     typed) = browser.visit(
        page(), *search, ["type", "operator[]"], LOOK, *search, ["type", "app+0x9a"], LOOK,
        *search, ["type", "operator"], *keys("Enter"), LOOK, *keys("Enter"), LOOK,
        *keys("Escape", "m"), *search, ["type", "[waiting: lock]"], LOOK,
        ["resize", 900, 700], LOOK, ["resize", 375, 700], LOOK,
        ["go", "#"], ["tapText", "flame", "main"], LOOK,
        ["tapText", "flame", "main"], LOOK, ["tapText", "timeline", "100 app"], LOOK,
        ["resize", 1280, 800], ["go", "#inverted=true"],
        ["hoverText", "flame", "operator[]"], LOOK,
        ["clickText", "flame", "2,000 narrow frames"], LOOK,
        ["focus", "#search"], *keys("Tab"), LOOK)
    assert exact["matches"] == "25.0% matches exactly (2.00 s)"
    assert unnamed["matches"] == "12.5% matches (1.00 s)"
    assert [seen["chips"] for seen in (first, second)] == [["operator[]"], ["operator[]_slowly"]]
    for seen in (marker, middling, small):
        assert seen["matches"] == "25.0% matches exactly (1.0 ms)" and seen["cut"] == []
    assert {"0s", "5s"} <= set(small["timeline"])
    assert tapped["tooltip"][0] == "main" and "zoomed" not in tapped
    assert zoomed["zoomed"].startswith("main Total 8.00 s")
    assert lane["tooltip"][0] == "Process 100 app"
    assert inverted["tooltip"][1] == "Self 2.00 s (25.0%)"
    assert narrow["zoomed"] == "2,000 narrow frames Self 2.00 s (25.0%)"
    assert "500 narrow frames" in narrow["flame"] and typed["tooltip"][0] == "500 narrow frames"


@pytest.mark.unsanitized
def test_languages_and_their_source():
    script = Path("job.xyz").resolve()
    script.write_text("".join(f"<b>line {number}\n" for number in range(1, 101)))
    script.chmod(0o644)
    machinery = frame("eval_loop", module="/usr/lib/libxyz.so", language="xyz")
    write("bpfthr.data", [
        sample([machinery, source_frame("job", str(script), line, "xyz"), machinery], count=count)
        for line, count in ((10, 30), (12, 10))] + [sample("start;native", count=10)])
    assert "line 10" not in Path(page()).read_text()
    Path("page.html").rename("plain.html")
    assert "line 60" not in Path(page("--source")).read_text()
    folded, chosen, unfolded, native, plain = browser.visit(
        "page.html", ["hoverText", "flame", "job"], LOOK, *keys("f"), LOOK,
        *keys("Escape", "a"), LOOK,
        ["go", "#function=native"], LOOK,
        ["open", "plain.html", "#function=job"], LOOK)
    assert "eval_loop" not in folded["flame"] and "eval_loop" in unfolded["flame"]
    assert folded["tooltip"][2:] == ["xyz", str(script)] and "■xyz" in folded["colours"]
    assert [row[3] for row in chosen["lines"]] == [str(line) for line in range(7, 16)]
    assert chosen["lines"][3] == ["60.0%", "60.0%", "30 ms", "10", "<b>line 10"]
    assert native["notes"][0].startswith("No line information: build with -g")
    assert [row[3:] for row in plain["lines"]] == [["10", ""], ["12", ""]]
    assert "--source" in plain["notes"][0]


def test_a_lane_is_named_as_report_names_its_process():
    write("bpfthr.data", [sample("main", comm="cc1", exe="/bin/cc1")],
          programs={(100, "/bin/cc1"): {"arguments": ["cc1", "-O2", "src/parser.c"]}})
    assert "100 cc1 parser.c" in bpfthr.run("report", "--by", "process").stdout
    assert '"name": "cc1 parser.c"' in Path(page()).read_text()


def test_source_options_are_refused_where_they_mean_nothing():
    write_server()
    assert "FILE.html" in bpfthr.refusal("export", "--source", "-o", "a.svg")
    assert "--source" in bpfthr.refusal("export", "--source-dir", ".", "-o", "a.html")
    assert "none" in bpfthr.refusal("export", "--source", "--source-dir", "none", "-o", "a.html")


@pytest.mark.unsanitized
def test_an_svg_zooms_and_searches():
    write_server()
    bpfthr.run("export", "-o", "picture.svg")
    look = ["lookAtPicture"]
    first, zoomed, searched, again = browser.visit(
        "picture.svg", look, ["click", "g:nth-of-type(3)"], look,
        *keys("/"), ["type", "parse"], look, *keys("Escape"), look)
    widths = {box["name"]: box["width"] for box in zoomed["boxes"]}
    assert set(widths) == {"all", "app", "main", "emit", "parse", "peek"}
    assert widths["emit"] / widths["main"] == pytest.approx(3 / 7, abs=0.002)
    assert widths["main"] == widths["all"]
    assert searched["status"] == "Matches: 40.0% of all, 57.1% of what is in view"
    assert [after["name"] for before, after in zip(zoomed["boxes"], searched["boxes"])
            if before != after] == ["parse", "parse"]
    assert again == first


def test_a_filtered_page_holds_nothing_of_the_rest():
    write_server()
    assert "--secret" in Path(page()).read_text()
    text = Path(page("--pid", 100, "--on-cpu")).read_text()
    assert not any(word in text for word in ("--secret", '"child"', '"work"', '"web"'))


def test_a_filtered_page_does_not_tell_a_wakers_container_or_stack():
    write_server()
    text = Path(page("--pid", 100)).read_text()
    assert '"child"' in text and '"web"' not in text and '"work"' not in text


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
    bpfthr.run("export", "-o", "picture.svg")
    seen, chosen, elements, picture = browser.visit(
        page(), LOOK, ["click", "#functions td button"], ["reload"], LOOK,
        ["evaluate", "document.querySelectorAll('script, img').length"],
        ["open", "picture.svg"], ["click", "g:last-of-type"], *keys("Escape"), ["lookAtPicture"])
    assert chosen["chips"] == names[:1] and chosen["subject"].startswith(names[0])
    assert picture["scripts"] == 1 and names[2] in [box["label"] for box in picture["boxes"]]
    assert [row[2] for row in seen["table"]] == [*names[:-1], "\ufffd"]
    assert seen["title"] == names[0] and names[2] in seen["warnings"] and elements == 3


@pytest.mark.unsanitized
def test_a_million_samples():
    write_random("bpfthr.data", samples=1_000_000, stacks=100_000)
    first, inverted = browser.visit(page(), LOOK, *keys("i"), LOOK)
    assert first["total"].endswith("in 1,000,000 samples") and "main" in first["flame"]
    assert inverted["total"] == first["total"] and "main" not in inverted["flame"]
