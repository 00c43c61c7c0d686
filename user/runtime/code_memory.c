#include "runtime/code_memory.h"

#include "base/memory.h"
#include "binary/contents.h"

#define GENERATION_BYTES (2 * MIB)
/* A full generation grows until the next round. */
#define MOST_GENERATION_BYTES (32 * MIB)
#define MOST_CODE_BYTES (256 * KIB)

struct stored_code {
	uint64_t object;
	struct buffer pieces; /* Each a code_piece and its bytes, padded to a word. */
};

static size_t stored_size(const struct code_piece *piece)
{
	return sizeof(*piece) + roundup(piece->size, sizeof(uint64_t));
}

/* The piece that has the most from that address on, or NULL. */
static const struct code_piece *piece_at(const struct buffer *pieces, uint64_t address)
{
	const struct code_piece *best = NULL;

	for (size_t offset = 0; offset < pieces->size;) {
		const struct code_piece *piece =
			(const struct code_piece *)(pieces->bytes + offset);

		if (address - piece->address < piece->size &&
		    (!best || piece->address + piece->size > best->address + best->size))
			best = piece;
		offset += stored_size(piece);
	}
	return best;
}

bool code_memory__read(const struct code_memory *memory, uint64_t address, void *bytes, size_t size)
{
	for (uint8_t *to = bytes; size;) {
		const struct code_piece *piece = piece_at(memory->pieces, address);

		if (!piece)
			return memory->binary &&
			       binary__read_at_address(memory->binary, address - memory->bias, to,
						       size) == 0;
		const uint64_t offset = address - piece->address;
		const size_t part = MIN(size, piece->size - offset);

		to = mempcpy(to, (const uint8_t *)(piece + 1) + offset, part);
		address += part;
		size -= part;
	}
	return true;
}

uint64_t code_memory__number(const struct code_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return code_memory__read(memory, address, &number, size) ? number : 0;
}

bool code_memory__append(const struct code_memory *memory, struct sent_memory sent,
			 struct buffer *out)
{
	if (sent.size > MAX_CODE_PIECE ||
	    !code_memory__read(memory, sent.address, buffer__room(out, sent.size), sent.size))
		return false;
	out->size += sent.size;
	return true;
}

static void add_utf8(struct buffer *out, uint32_t character)
{
	const int trailing = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer__add_number(out, (trailing ? 0xff80 >> trailing : 0) | character >> 6 * trailing, 1);
	for (int i = trailing; i--;)
		buffer__add_number(out, 0x80 | (character >> 6 * i & 0x3f), 1);
}

bool code_memory__text(const struct code_memory *memory, uint64_t address, size_t count,
		       size_t width, struct buffer *out)
{
	AUTO_FREE uint8_t *units = memory_new(count + 1, width);

	if (!code_memory__read(memory, address, units, count * width))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint32_t character = 0, next = 0;

		memcpy(&character, units + i * width, width);
		memcpy(&next, units + (i + 1) * width, width);
		if (character >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
			character = 0x10000 + ((character & 0x3ff) << 10 | (next & 0x3ff));
			i++;
		}
		const bool is_valid =
			character && character <= 0x10ffff && character >> 11 != 0xd800 >> 11;

		add_utf8(out, is_valid ? character : 0xfffd);
	}
	return true;
}

void code_store__add(struct code_store *store, const struct code_piece *piece)
{
	struct table *codes = &store->generations[piece->key % 2].codes;
	size_t *bytes = &store->generations[piece->key % 2].bytes;
	struct stored_code *code = table__get_pointer(codes, piece->key, 0);

	if (*bytes > MOST_GENERATION_BYTES || !piece->size)
		return;
	if (!code) {
		code = NEW(struct stored_code);
		code->object = piece->object;
		table__put_pointer(codes, piece->key, 0, code);
		*bytes += sizeof(*code);
	}
	/* Several CPUs may send the same, and BPF forgets what it has sent. */
	const struct code_piece *known = piece_at(&code->pieces, piece->address);

	if ((known && known->address + known->size >= piece->address + piece->size) ||
	    code->pieces.size > MOST_CODE_BYTES)
		return;
	*bytes -= code->pieces.capacity;
	memcpy(buffer__room(&code->pieces, stored_size(piece)), piece,
	       sizeof(*piece) + piece->size);
	code->pieces.size += stored_size(piece);
	*bytes += code->pieces.capacity;
}

bool code_store__find(const struct code_store *store, uint64_t key, struct code_memory *memory)
{
	const struct stored_code *code =
		table__get_pointer(&store->generations[key % 2].codes, key, 0);

	if (!code)
		return false;
	memory->object = code->object;
	memory->pieces = &code->pieces;
	return true;
}

bool code_store__is_full(const struct code_store *store, uint32_t generation)
{
	return store->generations[generation % 2].bytes > GENERATION_BYTES;
}

void code_store__begin(struct code_store *store, uint32_t generation)
{
	struct table *codes = &store->generations[generation % 2].codes;

	table_for_each(entry, codes) {
		struct stored_code *code = table_entry__pointer(entry);

		buffer__free(&code->pieces);
		free(code);
	}
	table__free(codes);
	store->generations[generation % 2].bytes = 0;
}

void code_store__free(struct code_store *store)
{
	code_store__begin(store, 0);
	code_store__begin(store, 1);
}
