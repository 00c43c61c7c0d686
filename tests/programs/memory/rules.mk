# Programs that know their own bytes, with each C library and way of linking.

HEAP_DIR := $(PROGRAMS_DIR)/memory
HEAP_LINKINGS := shared static $(if $(filter x86_64,$(ARCH)),$(if $(shell command -v musl-gcc),musl musl-static))
STATIC_JEMALLOC := $(wildcard /usr/lib/$(ARCH)-linux-gnu/libjemalloc_pic.a)
HEAP_LINKINGS += $(if $(STATIC_JEMALLOC),jemalloc)
PROGRAMS += $(HEAP_LINKINGS:%=$(HEAP_DIR)/heap-%)

$(HEAP_DIR)/%-musl $(HEAP_DIR)/%-musl-static: override CC = musl-gcc
$(HEAP_DIR)/heap-jemalloc: PROGRAM_FLAGS = $(STATIC_JEMALLOC) -lm -lstdc++

$(HEAP_DIR)/heap-%: tests/programs/memory/heap.c
	$(BUILD_PROGRAM) -fno-builtin -fno-optimize-sibling-calls $(if $(findstring static,$*),-static -DIS_STATIC,-ldl)
