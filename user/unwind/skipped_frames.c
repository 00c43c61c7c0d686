#include "unwind/skipped_frames.h"

enum {
	WORD = 8,
	CALL_ALIGNMENT = 16,
	SMALL_FRAME = 32,
	MOST_SEARCHED = 512, /* Bytes below the place where a callee's frame would begin. */
	INTERPRETER_REACH = 64 << 10,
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

/* HotSpot's interpreter notes its caller's stack pointer below its record, and then its own as it
 * makes a call: lately as a number of words. Returns the last, or 0 for any other frame. */
static uint64_t sp_of_interpreter(const struct record_step *step)
{
	const uint64_t noted = word_at(step, step->record - (uint64_t)2 * WORD);
	const uint64_t sp = -noted < INTERPRETER_REACH / WORD ? step->record + noted * WORD : noted;

	return word_at(step, step->record - WORD) - step->record < INTERPRETER_REACH &&
			       step->record - sp - 1 < INTERPRETER_REACH
		       ? sp
		       : 0;
}

/* Compiled Java saves its caller's frame pointer below its return address, whether it sets its own
 * or not. A return to the frame's own pc shows only that this frame has made the call before. */
static bool is_saved_below(const struct record_step *step, uint64_t top)
{
	for (uint64_t slot = top - WORD; slot > step->floor && top - slot <= MOST_SEARCHED;
	     slot -= WORD)
		if (word_at(step, slot - WORD) == step->record && code_in(step, slot) != NO_CODE)
			return word_at(step, slot) != step->pc;
	return false;
}

static bool is_return_slot(const struct record_step *step, uint64_t slot)
{
	return step->frame->machine->has_records_on_top && slot % CALL_ALIGNMENT == WORD &&
	       slot < step->record && code_in(step, slot) != NO_CODE;
}

enum step_verdict record_step__judge(const struct record_step *step)
{
	if (is_javascript(step))
		return STEP_UNREMARKABLE;
	const bool is_entry = code_in(step, step->record + WORD) == FILE_CODE;
	const bool is_small = step->record - step->floor <= SMALL_FRAME;

	for (uint64_t slot = step->floor;
	     (is_small || is_entry) && slot - step->floor < SMALL_FRAME; slot += WORD)
		if (is_return_slot(step, slot) && (is_small || code_in(step, slot) == FILE_CODE))
			return STEP_SKIPS;
	const uint64_t interpreter_sp = sp_of_interpreter(step);

	if (!interpreter_sp && !is_entry)
		return STEP_FROM_COMPILED;
	return is_saved_below(step, interpreter_sp ?: step->record) ? STEP_SKIPS_COMPILED
								    : STEP_UNREMARKABLE;
}

bool record_step__is_from_bare_leaf(const struct record_step *step)
{
	return is_return_slot(step, step->floor) && !is_javascript(step);
}
