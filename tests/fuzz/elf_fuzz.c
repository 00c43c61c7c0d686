/* The input is an ELF file, whose sections are read and whose functions are looked up. */
#include "binary/contents.h"
#include "capture/memory/allocator.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/rule_search.h"

enum {
	PLACES = 6,
	SECTIONS = 40,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct binary *binary;

	if (binary__from_memory(data, size, &binary))
		return 0;
	const struct elf_layout *layout = binary__layout(binary);

	for (size_t i = 0; i < MIN(layout->sections.count, SECTIONS); i++) {
		AUTO(buffer__free) struct buffer contents = { 0 };

		binary__read_section(binary, &layout->sections.items[i], MIB, &contents);
	}
	for (uint64_t i = 0; i < PLACES; i++) {
		struct rule rule = { 0 };

		rule__search(&rule, binary, NULL, layout->entry + 12 * i,
			     i % (ARRIVAL_AFTER_CALL + 1));
	}
	struct allocator allocator = { 0 };

	allocator__read(&allocator, binary);
	allocator__add_function(&allocator, binary, layout->entry, ROLE_MALLOC);
	allocator__free(&allocator);
	binary__put(binary);
	return 0;
}
