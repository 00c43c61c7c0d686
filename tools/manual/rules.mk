# The man page and the completions, printed by a program that links the command tables.

MANUAL_DIR := $(BUILD)/manual
MANUALS := $(addprefix $(MANUAL_DIR)/bpfthr.,1 bash zsh)
MANUAL_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tools/manual/*.c))

ifeq ($(ARCH),$(patsubst aarch64,arm64,$(shell uname -m)))
all: $(MANUALS)

$(MANUAL_DIR)/generate: $(MANUAL_OBJECTS) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)
else
# A cross build cannot run what it compiles, so it makes a native build when it needs these.
CC_FOR_BUILD ?= cc

$(MANUAL_DIR)/generate: $(ARCHIVE)
	env -u PKG_CONFIG_LIBDIR -u PKG_CONFIG_SYSROOT_DIR $(MAKE) BUILD=$(BUILD)/native \
		CC=$(CC_FOR_BUILD) AR=ar PKG_CONFIG=pkg-config CPPFLAGS= CFLAGS= LDFLAGS= \
		$(BUILD)/native/manual/generate
	install -D $(BUILD)/native/manual/generate $@
endif

$(MANUALS): $(MANUAL_DIR)/generate
	$< $(@F) >$@

-include $(MANUAL_OBJECTS:.o=.d)
