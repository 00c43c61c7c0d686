# Each *_test.c is a cmocka program; the other files here are support that any of them may use.

UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(UNIT_SOURCES)))
UNIT_SUPPORT := $(BUILD)/tests/unit/support.a

$(UNIT_SUPPORT): $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(UNIT_SOURCES)))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcsT $@ $^

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS) -lcmocka

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

-include $(UNIT_SOURCES:%.c=$(BUILD)/%.d)
