# The programs that benchmarks run. Each may use all of bpfthr's modules.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tools/benchmarks/programs/*.c))

$(BENCH_PROGRAMS): %: %.o $(ARCHIVE)
	$(LINK) -o $@ $(filter %.o,$^) $(ARCHIVE) $(PROJECT_LIBS)

$(BUILD)/tools/benchmarks/programs/unwind_bench: $(BUILD)/tests/tools/tracee.o

test-build: $(BENCH_PROGRAMS)

-include $(BENCH_PROGRAMS:=.d)
