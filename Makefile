# `make` builds build/bpfthr; `make help` lists the other targets.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config

ifneq ($(filter-out clean help uninstall,$(or $(MAKECMDGOALS),all)),)
MISSING := $(shell $(foreach name,CC CPPFLAGS CFLAGS CLANG BPFTOOL PKG_CONFIG,\
	$(name)='$(subst ','\'',$($(name)))') tools/check-dependencies)
$(if $(MISSING),$(error $(MISSING)))
endif

ARCH := $(patsubst aarch64,arm64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))
LIBRARIES := libbpf libelf libdw libzstd zlib liblzma libxxhash jansson libprotobuf-c ncursesw \
	libmicrohttpd libcurl libdebuginfod capstone
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	$(if $(WERROR),-Werror)
PROJECT_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DBPFTHR_VERSION='"$(VERSION)"' -pthread \
	-Iuser -iquote . -isystem $(BUILD)/generated $(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES))
PROJECT_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm -pthread
ifdef SANITIZE
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
COMPILE = $(CC) $(PROJECT_CFLAGS) $(WARNINGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) -MD -MP
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS)

SOURCES := $(sort $(shell find user -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/user/cli/main.o
ARCHIVE := $(BUILD)/libbpfthr.a

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help

all: $(BUILD)/bpfthr ## Build the program

# A folder with build steps of its own keeps them in a rules.mk, which may add to OBJECTS and to
# GENERATED, the files that must exist before anything is compiled.
include $(sort $(wildcard bpf/rules.mk user/*/rules.mk))

$(BUILD)/bpfthr: $(MAIN) $(ARCHIVE)
	$(LINK) -o $@ $^ $(PROJECT_LIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

include $(sort $(wildcard tests/rules.mk tests/*/rules.mk tools/rules.mk tools/*/rules.mk))

clean: ## Remove everything that was built
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z%-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 18

-include $(OBJECTS:.o=.d)
