"""Work for Python: so many rounds of building, encoding, searching and sorting records."""

import json
import re
import sys

for _ in range(int(sys.argv[1])):
    text = json.dumps([{"id": i, "name": f"item {i * 7919 % 1000}"} for i in range(10_000)])
    re.findall(r"item \d*7", text)
    sorted(json.loads(text), key=lambda record: str(record["name"]))
