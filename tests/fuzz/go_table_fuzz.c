/* An ELF file's Go tables. */
#include "binary/go_table.h"
#include "fuzz.h"

enum {
	TEXT = 0x1000, /* Where the seeds have their code. */
	TEXT_SIZE = 0x100,
};

static void look_up(struct go_table *table, uint64_t address, struct string_pool *strings)
{
	struct source_frame frames[MOST_INLINED_FRAMES];
	const size_t count = go_table__name(table, address, strings, frames);
	struct go_frame frame;

	if (count > MOST_INLINED_FRAMES || (count && !*frames[count - 1].symbol))
		abort();
	if (go_table__frame(table, address, &frame) &&
	    (frame.sp_delta < 0 || strlen(frame.name) > MIB))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(string_pool__free) struct string_pool strings = { 0 };
	struct binary *binary;

	if (binary__from_memory(data, size, &binary))
		return 0;
	struct go_table *table = go_table__open(binary);

	for (uint64_t address = TEXT - 8; table && address < TEXT + TEXT_SIZE; address += 8)
		look_up(table, address, &strings);
	go_table__free(table);
	binary__put(binary);
	return 0;
}
