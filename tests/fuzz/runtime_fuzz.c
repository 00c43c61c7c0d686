/* The input is a runtime's layout, a position, and the memory that was sent for some code. */
#include "runtime/line_ends.h"
#include "runtime/runtime.h"
#include "tests/fuzz/fuzz.h"

enum {
	ADDRESS = 16 /* So that small numbers in the memory point into it. */
};

static void name_frame(struct runtime_file *file, uint32_t position, struct cursor in)
{
	const size_t size = MIN(cursor__left(&in), MAX_CODE_PIECE);
	AUTO_FREE struct code_piece *piece = memory_new(1, sizeof(*piece) + size);
	AUTO(named_frames__free) struct named_frames named = { 0 };
	struct code_store store = { 0 };
	AUTO(line_cache__free) struct line_cache tables = { 0 };
	struct code_memory memory = { .sources = &(struct source_access){ &tables, .pid = -1 } };

	*piece = (struct code_piece){ 1, ADDRESS, ADDRESS, size };
	if (size)
		memcpy(piece + 1, cursor__take(&in, size), size);
	code_store__add(&store, piece);
	if (code_store__find(&store, piece->key, &memory))
		file->runtime->name(file, &memory, position, &named);
	code_store__free(&store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor__over(data, size);
	struct runtime_file file = { .runtime = runtime_at(cursor__u8(&in) % 8) };
	const uint32_t position = cursor__u32(&in);
	const uint8_t *layout = cursor__take(&in, sizeof(file.use.layout));

	if (!layout || !file.runtime || !file.runtime->name)
		return 0;
	memcpy(file.use.layout, layout, sizeof(file.use.layout));
	name_frame(&file, position, in);
	return 0;
}
