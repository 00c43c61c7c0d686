"""The files in deploy/."""

from support.environment import ROOT

MANIFEST = ROOT / "deploy/daemonset.yaml"
UNIT = ROOT / "deploy/bpfthr.service"
USERS = ROOT / "deploy/sysusers.conf"


def write_unit(folder, binary):
    """As `make install` would for a binary at that path."""
    (folder / UNIT.name).write_text(UNIT.read_text().replace("/usr/bin/bpfthr", str(binary)))
    return folder / UNIT.name
