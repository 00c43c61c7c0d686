#include "runtime/v8/positions.h"

enum {
	CHARACTER_BITS = 30,
	INLINING_BYTES = 16,
	OPERAND_WIDTHS = 3,
	PREFIXES = 4, /* Wide and ExtraWide, and then both again with a breakpoint. */
};

static int64_t unzigzag(uint64_t number)
{
	return (int64_t)(number >> 1 ^ -(number & 1));
}

/* The lowest bit is for positions in V8's own source. */
static struct v8_position unpack(uint64_t bits)
{
	return (struct v8_position){
		bits % 2 ? V8_NOWHERE : (uint32_t)(bits >> 1 & ((1 << CHARACTER_BITS) - 1)) - 1,
		(uint16_t)(bits >> (CHARACTER_BITS + 1)),
	};
}

/* Each entry has two differences. Flags take the first's lowest bits, or in older versions its
 * sign. */
bool v8_position_at(struct cursor table, bool has_flags, bool is_cut, int32_t offset,
		    struct v8_position *position)
{
	uint64_t bits = 0;
	int64_t code = -1;

	*position = unpack(bits);
	while (cursor__left(&table)) {
		code += (uint32_t)cursor__uleb(&table) >> (has_flags ? 2 : 1);
		bits += unzigzag(cursor__uleb(&table));
		if (code > offset || table.failed)
			return !table.failed;
		*position = unpack(bits);
	}
	return !table.failed && !is_cut;
}

bool v8_position__leave_inlined(struct v8_position *position, struct cursor inlinings,
				uint32_t *function)
{
	cursor__seek(&inlinings, (uint64_t)(position->inlining - 1) * INLINING_BYTES);
	*position = unpack(cursor__u64(&inlinings));
	*function = cursor__u32(&inlinings) + 1;
	return !inlinings.failed;
}

int32_t v8_bytecode_at(struct cursor lengths, struct cursor bytecode, struct cursor sizes,
		       uint32_t offset)
{
	const size_t count = sizes.size / OPERAND_WIDTHS;
	uint64_t end = cursor__uleb(&lengths); /* Of the prologue. */

	while (end <= offset) {
		const size_t start = bytecode.position;
		size_t code = cursor__u8(&bytecode), width = 0;

		if (code < PREFIXES) {
			width = 1 + code % 2;
			code = cursor__u8(&bytecode);
		}
		end += cursor__uleb(&lengths);
		cursor__seek(&sizes, width * count + code);
		cursor__take(&bytecode, cursor__u8(&sizes) - 1);
		if (lengths.failed || bytecode.failed || sizes.failed)
			return INT32_MIN;
		if (end > offset)
			return (int32_t)start;
	}
	return lengths.failed ? INT32_MIN : -1;
}
