#include "unwind/skipped_frames.h"

enum {
	WORD = 8,
	CALL_ALIGNMENT = 16,
	SMALL_FRAME = 32,
};

static uint64_t word_at(const struct record_step *step, uint64_t address)
{
	uint64_t word;

	return frame__load(step->frame, address, WORD, &word) ? word : 0;
}

static enum code_kind code_in(const struct record_step *step, uint64_t slot)
{
	return step->code_at(step->closure,
			     word_at(step, slot) & step->frame->machine->address_mask());
}

/* V8 keeps a record in all of its code. A context and a function follow it, as tagged pointers. */
static bool is_javascript(const struct record_step *step)
{
	return word_at(step, step->record - WORD) % WORD == 1 &&
	       word_at(step, step->record - (uint64_t)2 * WORD) % WORD == 1;
}

static bool is_return_slot(const struct record_step *step, uint64_t slot)
{
	return step->frame->machine->has_records_on_top && slot % CALL_ALIGNMENT == WORD &&
	       slot < step->record && code_in(step, slot) != NO_CODE;
}

bool record_step__skips(const struct record_step *step)
{
	if (is_javascript(step))
		return false;
	const bool is_entry = code_in(step, step->record + WORD) == FILE_CODE;
	const bool is_small = step->record - step->floor <= SMALL_FRAME;

	for (uint64_t slot = step->floor;
	     (is_small || is_entry) && slot - step->floor < SMALL_FRAME; slot += WORD)
		if (is_return_slot(step, slot) && (is_small || code_in(step, slot) == FILE_CODE))
			return true;
	return false;
}

bool record_step__is_from_bare_leaf(const struct record_step *step)
{
	return is_return_slot(step, step->floor) && !is_javascript(step);
}
