#include "runtime/v8/deoptimization.h"

#include "base/macros.h"
#include "bpf/runtime/v8.h"

#define NO_POINT UINT32_MAX

enum {
	MAGLEV_HEADER_BYTES = 16,
	POINT_TRANSLATION = 12,
	/* A translation's operations. */
	LAST_INTERPRETED_FRAME = 1,
	LAST_FRAME = 10,
	REPEAT = 44, /* Higher ones are this too, with the count added. */
	MOST_OPERANDS = 6,
};

static const uint8_t operand_counts[REPEAT + 1] = {
	6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
	1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1,
};

struct v8_safepoints v8_safepoints__open(struct cursor table, size_t count_offset, bool is_maglev)
{
	cursor__seek(&table, count_offset);
	const uint32_t count = cursor__u32(&table), format = cursor__u32(&table);
	const bool has_points = format & 1;

	if (is_maglev)
		cursor__seek(&table, MAGLEV_HEADER_BYTES);
	return (struct v8_safepoints){ .entries = table,
				       .count = has_points ? MIN(count, table.size) : 0,
				       .pc_size = format >> 4 & 7,
				       .index_size = format >> 7 & 7,
				       .rest_size = (format >> 1 & 7) + is_maglev };
}

struct safepoint {
	uint32_t pc, point, exit;
};

/* Only those of calls after which the code can be given up. */
static bool next_safepoint(struct v8_safepoints *safepoints, struct safepoint *safepoint)
{
	struct cursor *entries = &safepoints->entries;

	while (safepoints->count) {
		safepoints->count--;
		safepoint->pc = cursor__number(entries, safepoints->pc_size);
		safepoint->point = cursor__number(entries, safepoints->index_size) - 1;
		safepoint->exit = cursor__number(entries, safepoints->pc_size) - 1;
		cursor__take(entries, safepoints->rest_size);
		if (safepoint->point != NO_POINT)
			return !entries->failed;
	}
	return false;
}

uint32_t v8_safepoints__original_return(struct v8_safepoints safepoints, uint32_t offset)
{
	for (struct safepoint safepoint; next_safepoint(&safepoints, &safepoint);)
		if (safepoint.exit == offset)
			return safepoint.pc;
	return offset;
}

struct operation {
	uint8_t code;
	uint32_t operands[MOST_OPERANDS];
};

static struct operation read_operation(struct cursor *in)
{
	struct operation operation = { .code = cursor__u8(in) };

	if (operation.code > REPEAT)
		return (struct operation){ REPEAT, { operation.code - REPEAT - 1 } };
	for (size_t i = 0; i < operand_counts[operation.code]; i++)
		operation.operands[i] = cursor__uleb(in);
	return operation;
}

static int32_t signed_operand(uint32_t operand)
{
	return operand % 2 ? -(int32_t)(operand / 2) : (int32_t)(operand / 2);
}

/*
 * A translation lists each frame and then its values. It begins with how far back another is, whose
 * operations it may repeat place for place, and with its count of frames.
 */
static bool read_stack(const struct v8_deopt_data *data, uint32_t point,
		       struct v8_inlined_stack *stack)
{
	struct cursor points = data->points, in = data->translations, basis = in;

	cursor__seek(&points,
		     (uint64_t)(point - data->first_point) * V8_POINT_BYTES + POINT_TRANSLATION);
	const uint32_t start = cursor__u32(&points);

	cursor__seek(&in, start);
	const struct operation begin = read_operation(&in);
	uint32_t repeats = 0;

	cursor__seek(&basis, start - begin.operands[0]);
	read_operation(&basis);
	stack->depth = 0;
	for (int32_t left = signed_operand(begin.operands[1]); left > 0 && !in.failed;) {
		struct operation operation = read_operation(&basis);
		const struct operation own = repeats ? operation : read_operation(&in);

		if (!repeats && own.code == REPEAT)
			repeats = own.operands[0];
		if (repeats && basis.failed)
			return false;
		if (repeats)
			repeats--;
		else
			operation = own;
		left -= operation.code <= LAST_FRAME;
		if (operation.code > LAST_INTERPRETED_FRAME)
			continue;
		if (stack->depth == ARRAY_SIZE(stack->frames))
			return false;
		stack->frames[stack->depth++] =
			(struct v8_inlined_frame){ signed_operand(operation.operands[1]),
						   signed_operand(operation.operands[0]) };
	}
	return !points.failed && !in.failed && stack->depth;
}

static void keep_shared(struct v8_inlined_stack *stack, const struct v8_inlined_stack *other)
{
	size_t last = 0;

	while (last + 1 < MIN(stack->depth, other->depth) &&
	       stack->frames[last].offset == other->frames[last].offset &&
	       stack->frames[last + 1].literal == other->frames[last + 1].literal)
		last++;
	if (stack->frames[last].offset != other->frames[last].offset)
		stack->frames[last].offset = INT32_MIN;
	stack->depth = last + 1;
}

bool v8_deopt_data__stack_at(const struct v8_deopt_data *data, uint32_t offset,
			     struct v8_inlined_stack *stack)
{
	struct v8_safepoints safepoints = data->safepoints;
	uint32_t before = NO_POINT, after = NO_POINT;
	struct v8_inlined_stack other;

	for (struct safepoint safepoint; next_safepoint(&safepoints, &safepoint);) {
		if (safepoint.pc == offset || safepoint.exit == offset)
			return read_stack(data, safepoint.point, stack);
		if (safepoint.pc < offset)
			before = safepoint.point;
		else if (after == NO_POINT)
			after = safepoint.point;
	}
	if (before == NO_POINT || after == NO_POINT) {
		stack->depth = 1;
		stack->frames[0].offset = INT32_MIN;
		return !safepoints.entries.failed;
	}
	if (!read_stack(data, before, stack) || !read_stack(data, after, &other))
		return false;
	keep_shared(stack, &other);
	return true;
}
