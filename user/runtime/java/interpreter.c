#include "runtime/java/interpreter.h"

#include "base/text.h"
#include "runtime/java/methods.h"

#define LARGEST_INTERPRETER (2 * MIB)

enum {
	WORD = 8,
	/* From the frame pointer. */
	SENDER_SP_SLOT = -1 * WORD,
	METHOD_SLOT = -3 * WORD,

	X86_RAX = 0,
	ARM_SENDER_SAVED_WITHIN = 32, /* Bytes of code after the frame pointer is set. */
	FIRST_WITH_X19 = 20,
	LONGEST_DESCRIPTION = 96,
};

static bool is_x86(const struct java_step *step)
{
	return step->machine == &machine_x86_64;
}

unsigned interpreter__sender_register(const struct java_step *step)
{
	return is_x86(step) || step->jvm->file.version < FIRST_WITH_X19 ? 13 : 19;
}

/* Where the frame pointer has been set, or else the end. */
static size_t frameless_size(const struct java_step *step, struct cursor codelet)
{
	static const uint8_t push_and_set_rbp[] = { 0x55, 0x48, 0x8b, 0xec };

	if (is_x86(step)) {
		const uint8_t *found = memmem(codelet.bytes, codelet.size, push_and_set_rbp,
					      sizeof(push_and_set_rbp));

		return found ? (size_t)(found - codelet.bytes) + sizeof(push_and_set_rbp)
			     : codelet.size;
	}
	while (cursor__left(&codelet) && (cursor__u32(&codelet) & 0xffc003ff) != 0x910003fd)
		continue; /* Until add x29, sp, #offset. */
	return codelet.position;
}

static void find_entries(const struct java_step *step)
{
	struct jvm *jvm = step->jvm;
	const struct vm_layout *layout = &jvm->layout;
	const uint64_t queue = vm_field__read(layout->interpreter, jvm->memory, 0);
	const uint64_t start = vm_field__read(layout->queue_buffer, jvm->memory, queue);
	const size_t size =
		MIN(vm_field__read(layout->queue_end, jvm->memory, queue), LARGEST_INTERPRETER);
	AUTO_FREE uint8_t *bytes = memory_new(size + 1, 1);
	char description[LONGEST_DESCRIPTION];

	if (!process_memory__read(jvm->memory, start, bytes, size))
		return;
	for (size_t offset = 0, length; offset < size; offset += length) {
		struct cursor codelet = cursor__over(bytes + offset, size - offset);

		length = vm_field__in(layout->codelet_size, codelet);
		if (length < (size_t)2 * WORD || length > codelet.size)
			return;
		codelet.size = length;
		if ((int64_t)vm_field__in(layout->codelet_bytecode, codelet) < 0 &&
		    process_memory__string(jvm->memory,
					   vm_field__in(layout->codelet_description, codelet),
					   description, sizeof(description)) &&
		    text_starts_with(description, "method entry point"))
			vector_push(&jvm->frameless,
				    (struct address_range){
					    start + offset,
					    start + offset + frameless_size(step, codelet) });
	}
}

bool interpreter__leave_entry(const struct java_step *step)
{
	struct frame_exit exit = exit__at_entry(step->machine);

	exit.sp = location__value(interpreter__sender_register(step), 0);
	if (exit__take(step, exit))
		return true;
	/* While x86 code moves arguments, it holds the return address in a register. Around a call
	 * of a mathematical function, it has room for one of them below that. */
	exit.pc = step->step->arrival == ARRIVAL_AFTER_CALL
			  ? location__memory(step->machine->sp, 2 * WORD)
			  : location__value(X86_RAX, 0);
	return is_x86(step) && exit__take(step, exit);
}

/* For the last instructions of a method, which come after its frame is gone. */
static struct frame_exit find_return(const struct java_step *step)
{
	struct run run;

	run_ahead(step, RUN_LONG, &run);
	return run.end == RUN_RETURNS && location__is_register(run.exit.fp, step->machine->fp)
		       ? run.exit
		       : (struct frame_exit){ 0 };
}

static int32_t bytecode_slot(const struct java_step *step)
{
	return is_x86(step) ? -8 * WORD : -9 * WORD;
}

/* The frame has its place in the bytecode only as of its last call; a register may be fresher. */
static uint32_t scope_of_frame(const struct java_step *step, uint64_t fp)
{
	struct frame *frame = step->step->frame;
	uint64_t address, saved, live;

	if (!frame__load(frame, fp + METHOD_SLOT, WORD, &address) ||
	    !frame__load(frame, fp + bytecode_slot(step), WORD, &saved))
		return 0;
	const struct java_method *method = methods__find(step->jvm, address);

	if (!method || (method->bytecode_size && saved - method->bytecode >= method->bytecode_size))
		return 0;
	if (frame__get(frame, is_x86(step) ? 13 : 22, &live) &&
	    live - method->bytecode < method->bytecode_size)
		saved = live;
	return java_method__scope(method, step->jvm, saved - method->bytecode, 0);
}

bool interpreter__leave(const struct java_step *step, uint32_t *scope, bool *is_stub)
{
	struct generated_step *out = step->step;
	const bool is_interrupted = out->arrival != ARRIVAL_AFTER_CALL;
	struct frame_exit exit = exit__by_record(step->machine);
	bool is_building = false;
	uint64_t fp;

	if (!step->jvm->frameless.count)
		find_entries(step);
	*is_stub = true;
	vector_for_each(entry, &step->jvm->frameless) {
		if (entry->start <= out->pc && out->pc < entry->end)
			return interpreter__leave_entry(step);
		is_building |= !is_x86(step) && out->pc - entry->end < ARM_SENDER_SAVED_WITHIN;
	}
	if (is_interrupted && exit__take(step, exit__remembered(step, find_return)))
		return true;
	if (!step->jvm->frameless.count || !frame__get(out->frame, step->machine->fp, &fp))
		return false;
	/* An interpreted callee has lengthened its caller's frame, and noted where that ended. */
	exit.sp = is_building || (is_interrupted && step->sp > fp + SENDER_SP_SLOT)
			  ? location__value(interpreter__sender_register(step), 0)
			  : location__memory(step->machine->fp, SENDER_SP_SLOT);
	*is_stub = is_building || (is_interrupted && step->sp > fp + bytecode_slot(step));
	if (!*is_stub)
		*scope = scope_of_frame(step, fp);
	return exit__take(step, exit);
}
