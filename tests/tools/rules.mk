# make_profile writes synthetic profiles for tests and benchmarks.

MAKE_PROFILE := $(BUILD)/tests/tools/make_profile
MAKE_PROFILE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/tools/*_profile.c))

$(MAKE_PROFILE): $(MAKE_PROFILE_OBJECTS) $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)

test-programs: $(MAKE_PROFILE)

-include $(MAKE_PROFILE_OBJECTS:.o=.d)

STEP_THROUGH := $(BUILD)/tests/tools/step_through

$(STEP_THROUGH): %: %.o $(BUILD)/tests/tools/tracee.o $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)

test-programs: $(STEP_THROUGH)

-include $(STEP_THROUGH).d $(BUILD)/tests/tools/tracee.d

SYMBOLIZE := $(BUILD)/tests/tools/symbolize

$(SYMBOLIZE): %: %.o $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)

test-programs: $(SYMBOLIZE)

-include $(SYMBOLIZE).d
