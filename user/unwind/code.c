#include "unwind/code.h"

#include <errno.h>

#include "binary/block_cache.h"

static const struct elf_segment *code_segment_at(const struct code *code, uint64_t address)
{
	const struct elf_segment *segment =
		elf_layout__segment_at(binary__layout(code->binary), address);

	return segment && (segment->flags & PF_X) ? segment : NULL;
}

static bool move_window_in_memory(struct code *code, uint64_t address)
{
	const size_t margins = (size_t)2 * CODE_MARGIN;
	const size_t size = code->read(code->closure, address - CODE_MARGIN, code->window,
				       sizeof(code->window));

	code->start = address;
	code->end = address + MAX(size, margins) - margins;
	return size > margins;
}

static bool move_window(struct code *code, uint64_t address)
{
	if (code->read)
		return move_window_in_memory(code, address);
	const struct elf_segment *segment = code_segment_at(code, address);

	/* A call may be a segment's last instruction. */
	if (!segment)
		segment = code_segment_at(code, address - 1);
	if (!segment)
		return false;
	const uint64_t position = address - segment->address;
	const size_t before = MIN(position, CODE_MARGIN);
	const size_t after = MIN(segment->size - position, sizeof(code->window) - CODE_MARGIN);

	code->start = code->end = address;
	memset(code->window, 0, sizeof(code->window));
	const int error =
		block_cache__read_at_address(code->binary, address - before,
					     code->window + CODE_MARGIN - before, before + after);

	if (error) {
		code->is_unreadable |= error != -ENODATA;
		return false;
	}
	code->end += MIN(after, sizeof(code->window) - (size_t)2 * CODE_MARGIN);
	return true;
}

const uint8_t *code__at(struct code *code, uint64_t address)
{
	if ((address < code->start || address >= code->end) && !move_window(code, address))
		return NULL;
	return code->window + CODE_MARGIN + (address - code->start);
}

static bool decode(struct code *code, uint64_t address, struct instruction *instruction)
{
	const uint8_t *bytes = code__at(code, address);

	return bytes && code->machine->decode(bytes, address, instruction);
}

bool code__decode(struct code *code, uint64_t address, struct instruction *instruction)
{
	if (!code->cache)
		return decode(code, address, instruction);
	struct cached_instruction *slot = &code->cache->slots[address % CACHED_INSTRUCTIONS];
	const uint64_t file = binary__identity(code->binary).words[0];

	if (slot->instruction.size && slot->address == address && slot->file == file)
		*instruction = slot->instruction;
	else if (decode(code, address, instruction))
		*slot = (struct cached_instruction){ file, address, *instruction };
	else
		return false;
	return true;
}

static bool matches(const struct idiom *idiom, const uint8_t *bytes)
{
	for (size_t i = 0; i < idiom->size; i++)
		if (idiom->pattern[i] != bytes[i] && idiom->pattern[i] != ANY_BYTE)
			return false;
	return true;
}

const struct idiom *code__idiom_at(struct code *code, uint64_t pc)
{
	const struct machine *machine = code->machine;
	const uint8_t *bytes = code__at(code, pc);

	for (size_t i = 0; bytes && i < machine->idiom_count; i++) {
		const struct idiom *idiom = &machine->idioms[i];

		for (size_t back = idiom->first; back <= idiom->last;
		     back += machine->instruction_alignment)
			if (matches(idiom, bytes - back))
				return idiom;
	}
	return NULL;
}
