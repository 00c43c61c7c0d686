PYTEST := BPFTHR_BUILD=$(BUILD) /usr/bin/python3 -B -m pytest
TESTS ?= tests

.PHONY: test test-quick test-build
test-build: all unit-tests test-programs

test: test-build ## Run the tests, or those in TESTS; the live ones need root
	$(PYTEST) -q $(TESTS)

test-quick: test-build ## Run the unit tests and a few others
	$(PYTEST) -q -m quick $(TESTS)
