# The BPF object, embedded in the program as a libbpf skeleton.

BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g -D__TARGET_ARCH_$(ARCH) -I. \
	-idirafter $(shell $(PKG_CONFIG) --variable=includedir libbpf) -fdebug-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
GENERATED += $(BUILD)/generated/programs.skel.h

$(BUILD)/bpf/programs.debug.o: bpf/programs.bpf.c $(wildcard bpf/*.h bpf/*/*.h vmlinux/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/bpf/programs.o: $(BUILD)/bpf/programs.debug.o
	$(BPFTOOL) gen object $@ $<

$(BUILD)/generated/programs.skel.h: $(BUILD)/bpf/programs.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name bpf_programs > $@
