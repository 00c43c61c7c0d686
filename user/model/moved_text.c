#include "model/moved_text.h"

#include <string.h>
#include <unistd.h>

#include "binary/contents.h"

enum {
	MOST_COMPARED = 64
};

static bool is_text(const struct elf_segment *segment)
{
	return segment->type == PT_LOAD && (segment->flags & PF_X);
}

/* What was added to the file's addresses as it was loaded. */
static bool find_bias(const struct mapping *known, bool is_code, uint64_t *bias)
{
	vector_for_each(segment, &binary__layout(known->file->binary)->segments) {
		const uint64_t lead = segment->offset % getpagesize();

		if (segment->type == PT_LOAD && is_text(segment) == is_code &&
		    known->offset - (segment->offset - lead) < lead + segment->size) {
			*bias = known->start - known->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

static void try_file(struct mapping *mapping, const struct mapping *known, bool is_code)
{
	uint64_t bias;

	if (mapping->file->binary || mapping->original.file || !known ||
	    !find_bias(known, is_code, &bias))
		return;
	vector_for_each(segment, &binary__layout(known->file->binary)->segments) {
		const uint64_t start = segment->address + bias;

		if (is_text(segment) && start < mapping->end &&
		    mapping->start < start + segment->size) {
			mapping->original =
				(struct original_text){ .file = mapped_file__get(known->file),
							.base = start - segment->offset };
			return;
		}
	}
}

void moved_text__find(struct mapping *mappings, size_t count, const struct mapping *program)
{
	const struct mapping *below = NULL, *above = NULL;

	for (size_t i = 0; i < count; i++) {
		struct mapping *rising = &mappings[i], *falling = &mappings[count - 1 - i];

		try_file(rising, below, true);
		try_file(falling, above, true);
		try_file(rising, program && program->file->binary ? program : NULL, false);
		below = rising->file->binary ? rising : below;
		above = falling->file->binary ? falling : above;
	}
}

bool moved_text__as_file(const struct mapping *mapping, uint64_t address, struct mapping *as_file)
{
	const struct original_text *original = &mapping->original;

	vector_for_each(segment, &binary__layout(original->file->binary)->segments) {
		const uint64_t start = original->base + segment->offset;

		if (is_text(segment) && start <= address && address < start + segment->size) {
			*as_file =
				(struct mapping){ .start = MAX(start, mapping->start),
						  .end = MIN(start + segment->size, mapping->end),
						  .file = original->file };
			as_file->offset = as_file->start - original->base;
			return true;
		}
	}
	return false;
}

bool moved_text__matches(const struct mapping *mapping, uint64_t address, const uint8_t *code,
			 size_t size)
{
	static const uint8_t unread[MOST_COMPARED];
	uint8_t expected[MOST_COMPARED];
	struct mapping text;

	if (!moved_text__as_file(mapping, address, &text))
		return false;
	size = MIN(MIN(size, sizeof(expected)), text.end - address);
	if (memcmp(code, unread, size) == 0 ||
	    binary__read(text.file->binary, address - mapping->original.base, expected, size))
		return mapping->original.is_copied;
	return memcmp(code, expected, size) == 0;
}
