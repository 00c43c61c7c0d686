# Each NAME_fuzz.c is a libFuzzer target, and seeds/NAME/ holds its first inputs and past findings.
# `make fuzz-NAME` runs one. They are built apart, with clang and the sanitizers.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ_MAKE = $(MAKE) BUILD=$(FUZZ_BUILD) CC=$(CLANG) SANITIZE=1 \
	CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'

$(BUILD)/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(ARCHIVE)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(ARCHIVE) $(PROJECT_LIBS)

$(BUILD)/unwind_fuzz: $(BUILD)/tests/unit/code_image.o

.PHONY: fuzzers
fuzzers:
	+$(FUZZ_MAKE) $(FUZZ_NAMES:%=$(FUZZ_BUILD)/%_fuzz)

fuzz-%: ## Run tests/fuzz/%_fuzz.c for FUZZ_SECONDS
	+$(FUZZ_MAKE) $(FUZZ_BUILD)/$*_fuzz
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/$*_fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=3 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_FLAGS) \
		$(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

-include $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/%_fuzz.d)
