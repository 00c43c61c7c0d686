# Programs with stacks of every shape, and the same programs from other compilers and linkers.

STACKS_DIR := $(PROGRAMS_DIR)/stacks
LINKINGS := pie fixed static static-pie no-header debug-frame no-cfi frame-pointers high
LINKING_pie := -fPIE -pie
LINKING_fixed := -fno-pie -no-pie
LINKING_static := -static
LINKING_static-pie := -fPIE -static-pie
LINKING_no-header := -Wl,--no-eh-frame-hdr
LINKING_debug-frame := -fno-asynchronous-unwind-tables -fno-unwind-tables -gz
LINKING_no-cfi := -fno-asynchronous-unwind-tables -fno-unwind-tables -g0
LINKING_frame-pointers := $(LINKING_no-cfi) -fno-omit-frame-pointer
LINKING_high := -fPIE -pie -Wl,-Ttext-segment=0x7000000
LINKING_gold := -fuse-ld=gold
LINKING_lld := -fuse-ld=lld
LINKING_mold := -fuse-ld=mold
LINKING_musl-static := -static
LINKING_signed := -mbranch-protection=standard

ifeq ($(ARCH),arm64)
LINKINGS += signed
else
LINKINGS += $(foreach linker,gold lld mold,$(if $(shell command -v ld.$(linker)),$(linker)))
LINKINGS += $(if $(shell command -v musl-gcc),musl musl-static)
PROGRAMS += $(STACKS_DIR)/spin32 $(STACKS_DIR)/segmented
endif
PROGRAMS += $(if $(shell command -v go),$(STACKS_DIR)/go)
PROGRAMS += $(STACKS_DIR)/linked $(STACKS_DIR)/moved_text
PROGRAMS += $(LINKINGS:%=$(STACKS_DIR)/shapes-%)
PROGRAMS += $(patsubst %,$(STACKS_DIR)/tour-%,$(filter lld static musl-static,$(LINKINGS)))

$(STACKS_DIR)/%-musl $(STACKS_DIR)/%-musl-static: override CC = musl-gcc
$(STACKS_DIR)/%: PROGRAM_FLAGS = $(LINKING_$*) -lm

$(STACKS_DIR)/shapes-%: tests/programs/stacks/shapes.c $(WITNESS)
	$(BUILD_PROGRAM)

$(STACKS_DIR)/tour-%: tests/programs/stacks/tour.c
	$(BUILD_PROGRAM)

$(STACKS_DIR)/linked $(STACKS_DIR)/moved_text: $(STACKS_DIR)/%: tests/programs/stacks/%.c $(WITNESS)
	$(BUILD_PROGRAM)

$(STACKS_DIR)/segmented: tests/programs/stacks/segmented.c
	$(BUILD_PROGRAM) -fsplit-stack

$(STACKS_DIR)/go: $(wildcard tests/programs/stacks/go/*)
	cd $(<D) && GOARCH=$(ARCH:x86_64=amd64) GOCACHE=$(abspath build/tools/go-cache) CGO_ENABLED=1 \
		CC='$(CC)' go build -buildvcs=false -ldflags=-s -o $(abspath $@)

$(STACKS_DIR)/spin32: tests/programs/stacks/spin32.c
	$(BUILD_PROGRAM) -m32 -static -nostdlib -e spin
