"""One module a benchmark: a docstring, and `def run(bench: Bench) -> Iterator[Table]`."""
