/* The registers of the frame that a walk has reached, and the stack that they point into. */
#pragma once

#include <string.h>

#include "unwind/machine.h"
#include "unwind/unwinder.h"

struct frame {
	const struct machine *machine;
	const struct stack_snapshot *snapshot;
	enum stack_end failure; /* Why the last read failed. */
	uint64_t missed;	/* What it wanted, if that was not copied. */
	struct stack_word last_read;
	uint64_t known;
	/* Few saved registers are ever needed, so for these `values` holds only where they are. */
	uint64_t in_memory;
	uint64_t values[REGISTER_COUNT];
};

static inline bool stack_segment__holds(const struct stack_segment *segment, uint64_t address)
{
	return address - segment->address < segment->size;
}

static inline bool stack_segment__has_block(const struct stack_segment *segment, uint64_t address)
{
	const uint64_t block = address / SNAPSHOT_BLOCK - segment->address / SNAPSHOT_BLOCK;

	return segment->present[block / 64] >> block % 64 & 1;
}

/* A number of up to 8 bytes; false unless all of them were copied. */
static inline bool stack_segment__read(const struct stack_segment *segment, uint64_t address,
				       size_t size, uint64_t *value)
{
	const uint64_t offset = address - segment->address;

	if (offset >= segment->size || size > segment->size - offset ||
	    !stack_segment__has_block(segment, address) ||
	    (address % SNAPSHOT_BLOCK + size > SNAPSHOT_BLOCK &&
	     !stack_segment__has_block(segment, address + size - 1)))
		return false;
	*value = 0;
	memcpy(value, segment->bytes + offset, size);
	return true;
}

static inline bool frame__fail(struct frame *frame, enum stack_end failure)
{
	frame->failure = failure;
	return false;
}

static inline bool frame__load(struct frame *frame, uint64_t address, size_t size, uint64_t *value)
{
	enum stack_end failure = STACK_COPY_LIMIT;

	for (size_t i = 0; i < SNAPSHOT_SEGMENTS; i++) {
		const struct stack_segment *segment = &frame->snapshot->segments[i];

		if (stack_segment__read(segment, address, size, value)) {
			frame->last_read = (struct stack_word){ address, *value };
			return true;
		}
		if (stack_segment__holds(segment, address) &&
		    stack_segment__holds(segment, address + size - 1))
			failure = STACK_MISSING_PAGE;
	}
	frame->missed = address;
	return frame__fail(frame, failure);
}

static inline bool frame__get(struct frame *frame, unsigned number, uint64_t *value)
{
	if (!(frame->known & REGISTER_BIT(number)))
		return frame__fail(frame, STACK_NO_UNWIND_DATA);
	if (frame->in_memory & REGISTER_BIT(number))
		return frame__load(frame, frame->values[number], sizeof(*value), value);
	*value = frame->values[number];
	return true;
}

static inline void frame__set(struct frame *frame, unsigned number, uint64_t value)
{
	frame->values[number] = value;
	frame->known |= REGISTER_BIT(number);
	frame->in_memory &= ~REGISTER_BIT(number);
}
