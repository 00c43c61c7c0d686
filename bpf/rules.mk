# The two builds of the BPF object (see successors.h), embedded in the program as libbpf skeletons.

BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g -D__TARGET_ARCH_$(ARCH) -I. \
	-idirafter $(shell $(PKG_CONFIG) --variable=includedir libbpf) -fdebug-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
GENERATED += $(BUILD)/generated/bpf_programs.skel.h $(BUILD)/generated/runtime_programs.skel.h

$(BUILD)/bpf/runtime_programs.debug.o: BPF_CFLAGS += -DWITH_RUNTIMES

$(BUILD)/bpf/%.debug.o: bpf/programs.bpf.c $(wildcard bpf/*.h bpf/*/*.h vmlinux/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/bpf/%.linked.o: $(BUILD)/bpf/%.debug.o
	$(BPFTOOL) gen object $@ $<

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.linked.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $* > $@
