PROGRAMS += $(PROGRAMS_DIR)/failing_malloc.so

$(PROGRAMS_DIR)/failing_malloc.so: tests/programs/preload/failing_malloc.c
	$(BUILD_PROGRAM) -shared -fPIC
