# The programs that tests profile: optimised, without frame pointers, and never sanitized. Each
# NAME.c here is one. A folder may build others in a rules.mk of its own, adding to PROGRAMS.

PROGRAMS_DIR := $(BUILD)/tests/programs
PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
PROGRAM_CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -pthread -Itests/programs
WITNESS := tests/programs/witness/witness.c tests/programs/witness/witness.h

# A target sets PROGRAM_FLAGS for what is special about it.
BUILD_PROGRAM = mkdir -p $(@D) && \
	$(CC) $(PROGRAM_CFLAGS) $(WARNINGS) -o $@ $(filter %.c %.S,$^) $(PROGRAM_FLAGS)

$(PROGRAMS): $(BUILD)/%: %.c $(WITNESS)
	$(BUILD_PROGRAM)

include $(sort $(wildcard tests/programs/*/rules.mk))

.PHONY: test-programs
test-programs: $(PROGRAMS)
