#include "runtime/python/lines.h"

enum {
	INSTRUCTION_BYTES = 2,
	NO_LINE = -128,
	/* The kinds of entry from 3.11 that change the line. */
	FIRST_SHORT_STEP = 10,
	NO_COLUMNS = 13,
	LONG_FORM = 14,
};

/* 3.9: each pair tells where the line changes. */
static uint32_t line_by_steps(struct cursor table, uint32_t line, uint64_t offset)
{
	for (uint64_t start = 0; cursor__left(&table) && (start += cursor__u8(&table)) <= offset;)
		line += (int8_t)cursor__u8(&table);
	return line;
}

/* 3.10: each pair is a range. */
static uint32_t line_by_ranges(struct cursor table, uint32_t line, uint64_t offset)
{
	for (uint64_t end = 0; end <= offset && !table.failed;) {
		end += cursor__u8(&table);
		const int8_t change = (int8_t)cursor__u8(&table);

		line += change == NO_LINE ? 0 : change;
	}
	return table.failed ? 0 : line;
}

static uint32_t signed_varint(struct cursor *table)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = cursor__u8(table);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value % 2 ? -(value / 2) : value / 2;
}

/* From 3.11: only an entry's first byte has its top bit set. */
static uint32_t line_by_locations(struct cursor table, uint32_t line, uint64_t offset)
{
	for (uint64_t end = 0; end <= offset && !table.failed;) {
		const uint8_t byte = cursor__u8(&table), kind = byte >> 3 & 15;

		if (!(byte & 0x80))
			continue;
		end += (uint64_t)((byte & 7) + 1) * INSTRUCTION_BYTES;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			line += signed_varint(&table);
		else if (kind >= FIRST_SHORT_STEP && kind < NO_COLUMNS)
			line += kind - FIRST_SHORT_STEP;
	}
	return table.failed ? 0 : line;
}

uint32_t python_line_at(struct cursor table, unsigned minor_version, uint32_t first_line,
			int32_t position)
{
	if (position < 0)
		return first_line;
	if (minor_version == 9)
		return line_by_steps(table, first_line, position);
	if (minor_version == 10)
		return line_by_ranges(table, first_line, (uint64_t)position * INSTRUCTION_BYTES);
	return line_by_locations(table, first_line, position);
}
