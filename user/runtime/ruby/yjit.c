/*
 * However many methods it goes through, YJIT's code has one native frame for each call from the
 * interpreter. On arm64 that has a frame record, and on x86-64 normally none. But all of its words
 * have been pushed, so none is left over from an earlier call, and the first that points just after
 * a call in Ruby's own code is the return address.
 */
#include "runtime/ruby/yjit.h"

#include "bpf/runtime/ruby.h"

enum {
	WORD = 8,
	STACK_ALIGNMENT = 16,
	LARGEST_FRAME = 16 * WORD,
};

static void *open_state(const struct runtime_file *file, UNUSED const struct process_memory *memory,
			uint64_t bias)
{
	const struct ruby_layout *layout = (const struct ruby_layout *)file->use.layout;
	struct address_range *text = NEW(struct address_range);

	*text = (struct address_range){ layout->text.start + bias, layout->text.end + bias };
	return text;
}

static bool is_return_address(const struct address_range *text, const struct generated_step *step,
			      uint64_t slot, uint64_t *address)
{
	struct frame *frame = step->frame;

	if (!frame__load(frame, slot, WORD, address))
		return false;
	*address &= frame->machine->address_mask();
	return text->start <= *address && *address < text->end &&
	       step->follows_call(step, *address);
}

static enum step_outcome step_out(void *text, struct generated_step *step)
{
	struct frame *frame = step->frame;
	uint64_t sp, fp, pc;

	step->code = (struct stepped_code){ .id = 1, .kind = STEPPED_STUB };
	if (!frame__get(frame, frame->machine->fp, &fp))
		return STEP_FOREIGN;
	if (frame->machine == &machine_x86_64 && frame__get(frame, frame->machine->sp, &sp))
		for (uint64_t slot = sp | WORD; slot - sp < LARGEST_FRAME && slot != fp + WORD;
		     slot += STACK_ALIGNMENT)
			if (is_return_address(text, step, slot, &pc)) {
				step->caller.pc = pc;
				step->caller.sp = slot + WORD;
				step->caller.fp = fp;
				return STEP_TAKEN;
			}
	return is_return_address(text, step, fp + WORD, &pc) ? STEP_BY_RECORD : STEP_FOREIGN;
}

static bool name_code(UNUSED void *state, UNUSED const struct stepped_code *code,
		      struct named_frames *named)
{
	named_frames__add(named, "compiled Ruby", "", 0);
	return true;
}

const struct runtime_stepping yjit_stepping = {
	.needs_no_memory = true,
	.open = open_state,
	.close = free,
	.step = step_out,
	.name = name_code,
};
