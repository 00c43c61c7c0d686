/*
 * An ELF file's symbols, PLT, debug links and DWARF. The input also stands for its own dwz
 * supplement and its own package of split units.
 */
#include <fcntl.h>

#include "binary/disassembler.h"
#include "binary/dwarf/dwarf.h"
#include "fuzz.h"
#include "naming/module_names.h"

enum {
	FIRST_ADDRESS = 0x100,
	ADDRESS_STEP = 13,
	ADDRESS_COUNT = 128,
	CODE_SIZE = 256,
};

static bool check_frames(UNUSED void *closure, UNUSED uint64_t address, struct source_frame *frames,
			 size_t count)
{
	if (!count || count > MOST_INLINED_FRAMES || !frames[count - 1].symbol || !frames->file)
		abort();
	return true;
}

static void name_addresses(struct binary *binary, const struct debug_search *search)
{
	struct module_names *names = module_names__new(binary__build_id(binary));
	struct dwarf *dwarf = dwarf__new(binary, binary);
	AUTO(string_pool__free) struct string_pool strings = { 0 };
	uint64_t addresses[ADDRESS_COUNT];

	for (size_t i = 0; i < ADDRESS_COUNT; i++)
		addresses[i] = FIRST_ADDRESS + i * ADDRESS_STEP;
	dwarf__lookup(dwarf, &(struct dwarf_lookup){ addresses, ADDRESS_COUNT, search, &strings,
						     check_frames, NULL });
	dwarf__free(dwarf);
	module_names__open(names, binary, search);
	module_names__read_dwarf(names, addresses, ADDRESS_COUNT, search);
	for (size_t i = 0; i < ADDRESS_COUNT; i++) {
		const struct code_name name = module_names__find(names, addresses[i]);

		module_names__extent(names, addresses[i]);
		for (size_t j = 0; j < name.count; j++)
			if (!*name.frames[j].symbol || strlen(name.frames[j].file) > MIB)
				abort();
	}
	module_names__free(names);
}

/* The file's end stands for its code. */
static void disassemble(const struct binary *binary, const uint8_t *data, size_t size)
{
	struct disassembler *disassembler = NULL;

	if (disassembler__new(binary__layout(binary), &disassembler))
		return;
	for (size_t at = size - MIN(size, CODE_SIZE), step; at < size; at += step) {
		step = disassembler__decode(disassembler, data + at, size - at, at).size;
		if (!step || step > size - at)
			abort();
	}
	disassembler__free(disassembler);
}

static char folder[] = "/tmp/bpfthr-fuzz-XXXXXX";
static int package = -1;
static struct debug_search place = { .path = "/input" };

static void remove_folder(void)
{
	unlinkat(file_root__fd(place.origin.root), "input.dwp", 0);
	rmdir(folder);
}

static void make_folder(void)
{
	if (!mkdtemp(folder))
		abort();
	place.dirs = debug_dirs__new(NULL);
	place.origin.root = file_root__new(open(folder, O_PATH));
	package = openat(file_root__fd(place.origin.root), "input.dwp", O_RDWR | O_CREAT, 0600);
	atexit(remove_folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct binary *binary;

	if (package < 0)
		make_folder();
	if (pwrite(package, data, size, 0) != (ssize_t)size || ftruncate(package, size))
		abort();
	if (binary__open(dup(package), &binary))
		return 0;
	name_addresses(binary, &place);
	disassemble(binary, data, size);
	binary__put(binary);
	return 0;
}
