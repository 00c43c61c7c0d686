#include "unwind/starts.h"

#include "binary/contents.h"

enum {
	MAX_DISTANCE = 2048
};

struct starts starts__find(struct code *code, uint64_t last)
{
	const struct elf_segment *segment =
		elf_layout__segment_at(binary__layout(code->binary), last);
	const uint8_t alignment = code->machine->instruction_alignment;
	struct starts starts = { 0 };
	struct instruction instruction;
	bool may_start = true;

	if (!segment)
		return starts;
	/* Decoding from any byte soon falls into step. */
	const uint64_t distance = MIN(last - segment->address, MAX_DISTANCE + last % alignment);

	for (uint64_t offset = 0; offset <= distance; offset += instruction.size) {
		const uint64_t address = last - distance + offset;

		if (!code__decode(code, address, &instruction))
			instruction = (struct instruction){ FLOW_UNKNOWN, .size = alignment };
		if (instruction.flow == FLOW_PADDING)
			continue;
		if (may_start && instruction.flow != FLOW_UNKNOWN &&
		    instruction.flow != FLOW_REGISTER_JUMP)
			starts.addresses[starts.count++ % MAX_STARTS] = address;
		may_start = instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH;
	}
	return starts;
}
