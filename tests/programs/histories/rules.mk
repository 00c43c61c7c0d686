# One program and one plugin, each built as two twins that differ only in a function's name. They
# have the same addresses, so a stale mapping shows as the other twin's name.

HISTORY_SOURCES := $(filter-out %/plugin.c,$(wildcard tests/programs/histories/*.[ch]))
TWINS := $(PROGRAMS_DIR)/east $(PROGRAMS_DIR)/west
PROGRAMS += $(TWINS) $(TWINS:=-no-build-id) $(TWINS:=.so)

TWIN_NAME = -DTWIN=$(firstword $(subst -, ,$(basename $(@F))))

$(TWINS) $(TWINS:=-no-build-id): $(HISTORY_SOURCES) $(WITNESS)
	$(BUILD_PROGRAM) $(TWIN_NAME) -no-pie -rdynamic

$(TWINS:=-no-build-id): PROGRAM_FLAGS := -Wl,--build-id=none

$(TWINS:=.so): tests/programs/histories/plugin.c tests/programs/histories/history.h
	$(BUILD_PROGRAM) $(TWIN_NAME) -shared -fPIC
