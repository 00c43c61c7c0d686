"""Decodes pprof and OTLP with protoc, and holds them to the rules that their readers have."""

import codecs
import subprocess
from collections import defaultdict, namedtuple

from support.environment import ROOT, require

# `stack` is root first, `values` are by sample type, and `labels` include the resource's.
Row = namedtuple("Row", "stack values labels")


class Message(defaultdict):
    """message["field"] lists a field's values; message.field is its only one, or else 0."""

    def __init__(self):
        super().__init__(list)

    def __getattr__(self, field):
        assert len(self.get(field, ())) <= 1, f"{field} is repeated"
        return self.get(field, [0])[0]


def _protoc(action, kind, data):
    schema = kind.split(".")[0] + ".proto"
    return subprocess.run([require("protoc"), "-I", ROOT / "user/export", f"--{action}={kind}",
                           schema], input=data, stdout=subprocess.PIPE, check=True).stdout


def encode(kind, text):
    return _protoc("encode", kind, text.encode())


def decode(kind, data):
    path = [Message()]
    for line in _protoc("decode", kind, data).decode().splitlines():
        field, _, value = line.strip().partition(" ")
        assert not field[0].isdigit(), f"unknown field {line}"
        if field == "}":
            path.pop()
        elif value == "{":
            path[-1][field].append(Message())
            path.append(path[-1][field][-1])
        elif value.startswith('"'):
            path[-1][field[:-1]].append(codecs.escape_decode(value[1:-1])[0].decode())
        else:
            path[-1][field[:-1]].append(True if value == "true" else int(value))
    return path[0]


def _by_id(entries):
    table = {entry.id: entry for entry in entries}
    assert 0 not in table and len(table) == len(entries), "an id is zero or repeated"
    return table


def _unique(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key is repeated in {pairs}"
    return dict(pairs)


def pprof_rows(profile):
    strings = profile["string_table"]
    mappings, locations, functions = (_by_id(profile[table])
                                      for table in ("mapping", "location", "function"))
    types = [strings[kind.type] for kind in profile["sample_type"]]
    assert strings[0] == "" and types and profile.time_nanos > 0
    assert all(location.mapping_id in (0, *mappings) for location in locations.values())
    names = {key: [strings[functions[line.function_id].name] for line in location["line"]]
             for key, location in locations.items()}
    return [Row([name for key in sample["location_id"] for name in names[key]][::-1],
                dict(zip(types, sample["value"], strict=True)),
                _unique([(strings[label.key], strings[label.str] or label.num)
                         for label in sample["label"]]))
            for sample in profile["sample"]]


class _Dictionary:
    """An OTLP dictionary that notes which entries are used."""

    def __init__(self, message):
        self.tables = {name: message[f"{name}_table"] for name in
                       ("mapping", "location", "function", "string", "attribute", "stack")}
        assert message["link_table"][0] == {"trace_id": ["\0" * 16], "span_id": ["\0" * 8]}
        assert not any(table[0] for table in self.tables.values()), "entry 0 is not blank"
        assert len(set(self.tables["string"])) == len(self.tables["string"])
        self.unused = {(name, index) for name, table in self.tables.items()
                       for index in range(1, len(table))}

    def get(self, table, index):
        assert index >= 0
        self.unused.discard((table, index))
        return self.tables[table][index]

    def attributes(self, owner):
        entries = [self.get("attribute", index) for index in owner.get("attribute_indices", ())]
        return _unique([(self.get("string", entry.key_strindex),
                         entry.value.string_value or entry.value.int_value) for entry in entries])

    def names(self, index):
        location = self.get("location", index)
        mapping = self.get("mapping", location.mapping_index)
        assert self.attributes(location)["profile.frame.type"] in ("native", "kernel", "cpython")
        assert not mapping or location.address < mapping.memory_limit
        self.attributes(mapping)
        self.get("string", mapping.filename_strindex)
        for line in location["lines"]:
            function = self.get("function", line.function_index)
            self.get("string", function.system_name_strindex)
            self.get("string", function.filename_strindex)
            yield self.get("string", function.name_strindex)

    def value_type(self, message):
        return self.get("string", message.type_strindex), self.get("string", message.unit_strindex)

    def rows(self, profile, resource):
        kind, unit = self.value_type(profile.sample_type)
        scale = 1
        if (kind, unit) == ("samples", "count"):
            (kind, unit), scale = self.value_type(profile.period_type), profile.period
        elif profile.period_type:
            assert self.value_type(profile.period_type) == (
                "space" if kind in ("alloc_space", "inuse_space") else kind, unit)
        assert (unit == "nanoseconds") == (kind in ("cpu", "off_cpu"))
        assert profile.time_unix_nano > 0 and profile.duration_nano > 0
        _unique([((s.stack_index, *s["attribute_indices"]), s) for s in profile["samples"]])
        for sample in profile["samples"]:
            locations = self.get("stack", sample.stack_index)["location_indices"]
            (value,) = sample["values"]
            yield Row([name for index in locations for name in self.names(index)][::-1],
                      {kind: value * scale}, resource | self.attributes(sample))


def otlp_rows(request):
    dictionary = _Dictionary(request.dictionary)
    rows = []
    for service in request["resource_profiles"]:
        resource = _unique([(pair.key, pair.value.string_value)
                            for pair in service.resource["attributes"]])
        for profile in service.scope_profiles["profiles"]:
            rows += dictionary.rows(profile, resource)
    assert not dictionary.unused
    return rows


def total(rows, kind):
    return sum(row.values.get(kind, 0) for row in rows)
