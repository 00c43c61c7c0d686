# One source under two names, to put different programs at one path in two containers.

TENANTS := $(PROGRAMS_DIR)/tenant-apple $(PROGRAMS_DIR)/tenant-pear
PROGRAMS += $(TENANTS)

$(TENANTS): PROGRAM_FLAGS = -DWORK=$*_work
$(TENANTS): $(PROGRAMS_DIR)/tenant-%: tests/programs/containers/tenant.c $(WITNESS)
	$(BUILD_PROGRAM)

# Built ahead, since a guest's compiler is slow or missing.
PROGRAMS += $(PROGRAMS_DIR)/tenant-jit
$(PROGRAMS_DIR)/tenant-jit: tests/programs/names/generated.c
	$(BUILD_PROGRAM)
