# make_profile writes synthetic profiles for tests and benchmarks.

MAKE_PROFILE := $(BUILD)/tests/tools/make_profile
MAKE_PROFILE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/tools/*.c))

$(MAKE_PROFILE): $(MAKE_PROFILE_OBJECTS) $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)

test-programs: $(MAKE_PROFILE)

-include $(MAKE_PROFILE_OBJECTS:.o=.d)
