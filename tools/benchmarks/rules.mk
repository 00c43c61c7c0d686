# The programs that benchmarks run. Each may use all of bpfthr's modules.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tools/benchmarks/programs/*.c))

$(BENCH_PROGRAMS): %: %.o $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)

test-build: $(BENCH_PROGRAMS)

-include $(BENCH_PROGRAMS:=.d)
