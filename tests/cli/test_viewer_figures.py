"""The HTML page's figures, held against those of `report --json` and `diff --json`."""

import json
import random
import re
from urllib.parse import urlencode

import pytest

from support import bpfthr, browser
from support.browser import LOOK
from support.synthetic import frame, sample, wait, write

pytestmark = pytest.mark.unsanitized

US, MS = 1000, 1_000_000
WEB = {"path": "/docker/4f2a", "container_id": "4f2a" * 16, "container_name": "web"}
SCHEDULER = [frame(name, kind="kernel") for name in ("__x64_sys_futex", "schedule")]


def share(part, whole):
    return "100%" if part == whole else f"{100 * part / whole:.1f}%" if part else "0%"


def duration(ns):
    if 0 < ns < MS:
        return f"{ns / US:.0f} µs"
    return f"{ns / MS:.{int(0 < ns < 10 * MS)}f} ms" if ns < 1000 * MS else f"{ns / 1e9:.2f} s"


def at(**state):
    return [["go", "#" + urlencode(state)], LOOK]


def random_samples(seed):
    """Recursive stacks with lines, in a process of 40 threads and in a container."""
    pick = random.Random(seed)
    for _ in range(300):
        stack = [frame(pick.choice(["parse", "eval", "emit", "copy"]), file="a.c",
                       line=pick.randint(1, 4)) for _ in range(pick.randint(1, 5))]
        who = pick.choice([{"tid": 100 + pick.randrange(40)},
                           {"pid": 200, "comm": "nginx", "exe": "/bin/nginx", "cgroup": WEB}])
        yield sample(["main", *stack], count=pick.randint(1, 9), value=1_003_007, **who)


def table_of(report):
    return sorted([share(row["self_ns"], report["total_ns"]),
                   share(row["total_ns"], report["total_ns"]), row["function"]]
                  for row in report["rows"])


def shown_table(seen):
    return sorted(row[:3] for row in seen["table"])


def test_functions_callers_callees_and_lines():
    profile = bpfthr.Profile(write("bpfthr.data", list(random_samples(1))))
    bpfthr.run("export", "-o", "page.html")
    filters = [({}, []), ({"time": "0.2s..0.9s"}, ["--time", "0.2s..0.9s"]),
               ({"container": "web"}, ["--container", "web"]),
               ({"lanes": "t101.t102.p200"}, ["--tid", "101,102,200"])]
    *tables, threads, chosen, caller, callee = browser.visit(
        "page.html", *(step for state, _ in filters for step in at(**state)), *at(by="thread"),
        *at(function="eval", container="web"),
        ["hoverText", "callers", "main"], LOOK, ["hoverText", "flame", "eval"], LOOK)
    for seen, (_, options) in zip(tables, filters):
        report = profile.json("report", "--by", "function", *options)
        assert shown_table(seen) == table_of(report)
        assert seen["total"] == (
            f"{duration(report['total_ns'])} of CPU time in {report['samples']:,} samples")
    assert "101 app" not in tables[0]["timeline"], "so many threads start folded"
    assert sorted(row[1:] for row in threads["table"]) == sorted(
        [duration(row["self_ns"]), f"{row['tid']} {row['comm']}"]
        for row in profile.json("report", "--by", "thread")["rows"])

    lines, callers, callees = (profile.json("report", view, "eval", "--container", "web")
                               for view in ("--lines", "--callers", "--callees"))
    whole = lines["total_ns"]
    assert [row[:4] for row in chosen["lines"]] == [
        [share(line["self_ns"], whole), share(line["total_ns"], whole), duration(line["total_ns"]),
         str(line["line"])] for line in lines["lines"]]
    for drawn, tree in ((chosen["callers"], callers), (chosen["flame"], callees)):
        nearest = [node["function"] for node in tree["nodes"] if node["depth"] == 1]
        assert drawn[:1 + len(nearest)] == ["eval", *nearest]
    assert caller["tooltip"][1] in {
        f"Total of eval, when called from here: {duration(node['total_ns'])} "
        f"({share(node['total_ns'], whole)})"
        for node in callers["nodes"] if node["function"] == "main"}
    assert callee["tooltip"][1] in {
        f"Total {duration(node['total_ns'])} ({share(node['total_ns'], whole)}), "
        f"self {duration(node['self_ns'])} ({share(node['self_ns'], whole)})"
        for node in callees["nodes"] if node["function"] == "eval"}


def write_waits():
    """Two threads take turns at a lock, in waits so short that one in 20 is kept. One only naps."""
    samples = [sample(["main", "nap", *SCHEDULER], pid=300, comm="napper", exe="/bin/napper",
                      time=0, value=1000 * MS, wait=wait(1000 * MS)),
               sample("main;work", count=50, time=0)]
    for turn in range(400):
        tid, other = (101, 102) if turn % 4 else (102, 101)
        waker = sample("main;commit;release" if turn % 3 else "main;abort", tid=other)
        kind, place = ("lock", "lock_row") if turn % 5 else ("disk", "flush")
        samples.append(sample(["main", place, *SCHEDULER], tid=tid, time=turn * 2 * MS,
                              value=2 * MS, wait=wait(100 * US, kind, waker)))
    return bpfthr.Profile(write("bpfthr.data", samples, duration=1000 * MS))


def test_waits_and_their_wakers():
    profile = write_waits()
    bpfthr.run("export", "-o", "page.html")
    off = {"event": "off-cpu"}
    first, idle, wall, stretched, zoomed, wakers = browser.visit(
        "page.html", *at(**off, order="busiest"), *at(**off, idle=1, tab="table"),
        *at(event="wall", idle=1), *at(**off, stretch="0.100s..0.110s"),
        ["clickText", "flame", "flush"], LOOK, ["press", "w"], LOOK)
    report = profile.json("report", "--off-cpu")
    sites = [site for site in report["waits"] if not site["idle"]]
    assert report["idle_ns"] == 1000 * MS
    assert first["total"] == (
        f"{duration(report['total_ns'])} off CPU in {sum(site['count'] for site in sites):,.0f} "
        f"waits, and {duration(report['idle_ns'])} idle")
    assert [text for text in first["timeline"] if re.match(r"\d{3} ", text)][-1] == "300 napper"
    assert len(first["waits"]) == 1 + len(sites)
    for shown, site in zip(first["waits"][1:], sites):
        assert shown[0].startswith(f"■{duration(site['total_ns'])} {site['state']}")
        assert shown[1].endswith(f"{site['count']:,.0f} waits, longest 100 µs")
        assert shown[4:] == [text for waker in site["wakers"] for text in (
            f"Ended by {waker['tid']} app: {duration(waker['total_ns'])} "
            f"({share(waker['total_ns'], site['total_ns'])})", " < ".join(waker["stack"]))]
    for seen, measure in ((idle, "--off-cpu"), (wall, "--wall")):
        assert shown_table(seen) == table_of(profile.json("report", measure, "--by", "function"))
    assert "up to 1.0" in stretched["timeline"]
    assert zoomed["waits"][0][0] == "All waits in flush: 160 ms" and len(zoomed["waits"]) == 2
    assert wakers["flame"] == ["all", "app", "main", "abort", "commit", "release"]


def test_a_comparison():
    write("a", [*random_samples(1), sample("main;gone", count=500)])
    write("b", [*random_samples(2), sample("main;new", count=900)])
    options = ["a", "b", "--per", "1,1.25"]
    report = json.loads(bpfthr.run("diff", *options, "--json", "-o", "page.html").stdout)
    runs = [write(f"run{index}", [sample("shaky", count=shaky), sample("firm", count=firm)])
            for index, (shaky, firm) in enumerate(
                [(900, 500), (3000, 510), (2500, 990), (4000, 1000)])]
    several = json.loads(
        bpfthr.run("diff", *runs[:2], "vs", *runs[2:], "--json", "-o", "runs.html").stdout)
    selves, totals, after, chosen, *judged = browser.visit(
        "page.html", LOOK, *at(by="total"), *at(event="after"), *at(function="eval"),
        ["open", "runs.html"], *at(function="shaky"), *at(function="firm"))

    def cells(change):
        delta = change["change_ns"]
        return ["+-"[delta < 0] + duration(abs(delta)), duration(change["before_ns"]),
                duration(change["after_ns"])]

    def words(change):
        return "{1} before, {2} after: {0}".format(*cells(change))

    assert words(report["total"]) in selves["total"]
    assert selves["table"][0][3] == report["functions"][0]["function"] == "new"
    for seen, part in ((selves, "self"), (totals, "total")):
        assert sorted(seen["table"]) == sorted(
            [*cells(row[part]), row["function"]] for row in report["functions"]
            if row[part]["before_ns"] or row[part]["after_ns"])
    assert {"gone", "new"} <= set(selves["flame"]) and "gone" not in after["flame"]
    (total,) = [row["total"] for row in report["functions"] if row["function"] == "eval"]
    assert chosen["subject"].startswith(f"eval total {words(total)}")
    assert "main" in chosen["callers"]
    for seen, name, is_noise in zip(judged, ("shaky", "firm"), (True, False)):
        (row,) = [row for row in several["functions"] if row["function"] == name]
        assert seen["subject"].startswith(f"{name} total {words(row['total'])}")
        assert ("within noise" in seen["subject"]) == row["total"]["within_noise"] == is_noise
