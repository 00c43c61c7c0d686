"""What the tests share. docs/contributing.md shows how to use it."""
