#include "runtime/java/frames.h"

#include "runtime/java/interpreter.h"
#include "runtime/java/tails.h"

enum {
	WORD = 8,
	X86_RAX = 0,
	LARGEST_STUB_FRAME = 4096,
	LARGEST_LOCALS = 1 << 20,
};

/* What a frame turns out to be. */
struct finding {
	uint32_t scope;
	bool is_stub;
};

static bool is_interrupted(const struct java_step *step)
{
	return step->step->arrival != ARRIVAL_AFTER_CALL;
}

static bool leave_by_size(const struct java_step *step, uint32_t size)
{
	return exit__take(step, exit__by_size(step->machine, size));
}

/* On x86, a method handle's code holds the return address in a register while it drops an argument.
 */
static bool leave_frameless(const struct java_step *step)
{
	struct frame_exit exit = exit__at_entry(step->machine);

	if (!is_interrupted(step) || exit__take(step, exit))
		return is_interrupted(step);
	exit = (struct frame_exit){ .pc = location__value(X86_RAX, 0), .fp = exit.fp };
	return step->machine == &machine_x86_64 && exit__take(step, exit);
}

/* Compiled code may put more on the stack for a while, as around a collector's barrier. */
static bool leave_body(const struct java_step *step, uint32_t size)
{
	struct run run;

	if (leave_by_size(step, size))
		return true;
	if (step->step->frame->missed == step->sp + size - WORD)
		return false;
	run_ahead(step, RUN_LONG, &run);
	return exit__take(step, run.exit) || (run.popped && leave_by_size(step, size + run.popped));
}

static bool leave_caller(const struct java_step *step, struct blob *blob, struct finding *found)
{
	const uint32_t size = blob->frame_size;
	uint64_t pc = step->step->pc;

	if ((pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]) &&
	    (!frame__load(step->step->frame, step->sp + blob->original_pc_slot, WORD, &pc) ||
	     pc < blob->code || pc > blob->stubs))
		return false;
	found->scope = blob__scope(blob, step->jvm,
				   pc < blob->body ? NULL : java_step__next_place(step, blob, pc));
	/* The wrapper that a virtual thread is entered by has that thread's arguments below it. */
	return (blob->kind == BLOB_NATIVE_CALL &&
		exit__take(step, exit__by_record(step->machine))) ||
	       leave_body(step, size);
}

static bool leave_interrupted(const struct java_step *step, struct blob *blob,
			      struct finding *found)
{
	const uint64_t pc = step->step->pc, body = blob->body;
	const uint32_t size = blob->frame_size;
	const bool is_past_code = pc >= blob->stubs && blob->kind == BLOB_COMPILED;
	struct run run;

	if (pc <= blob->verified_entry || pc < body) {
		found->scope = blob__scope(blob, step->jvm, NULL);
		return (pc > blob->verified_entry &&
			exit__take(step, exit__by_prologue(step, body, size))) ||
		       leave_frameless(step);
	}
	run_ahead(step, RUN_SHORT, &run);
	const bool is_leaving = run.end == RUN_JUMPS ||
				(run.end == RUN_RETURNS && run.exit.sp.offset < (int32_t)size &&
				 run.exit.pc.kind != LOCATION_UNKNOWN);

	found->scope = blob__scope(blob, step->jvm,
				   is_leaving ? NULL : java_step__next_place(step, blob, pc));
	/* After the code come stubs that its calls go through, to the interpreter or far away. */
	found->is_stub = is_past_code && leave_frameless(step);
	return found->is_stub || (is_leaving && exit__take(step, run.exit)) ||
	       leave_body(step, size);
}

/* An adapter ends with a jump to the method, whose entry is told of the caller's stack pointer. */
static struct frame_exit find_adapter_exit(const struct java_step *step)
{
	const struct machine *machine = step->machine;
	struct run run;

	run_ahead(step, RUN_SKIPPING, &run);
	if (run.end == RUN_JUMPS)
		return run.exit;
	run.exit.sp = run.path.registers[interpreter__sender_register(step)];
	run.exit.pc = machine->link == REGISTER_NONE
			      ? path__load(&run.path, run.path.registers[machine->sp])
			      : run.path.registers[machine->link];
	run.exit.fp = run.path.registers[machine->fp];
	return run.exit;
}

static bool leave_adapter(const struct java_step *step)
{
	const struct machine *machine = step->machine;
	const unsigned sender = interpreter__sender_register(step);
	/* It may call the JVM to have the call patched: on x86 with the old stack pointer in there.
	 */
	const struct frame_exit from_patching =
		machine == &machine_x86_64 ? (struct frame_exit){ location__value(sender, WORD),
								  location__memory(sender, 0),
								  location__value(machine->fp, 0) }
					   : exit__by_record(machine);

	if (!is_interrupted(step))
		return exit__take(step, from_patching);
	return exit__take(step, exit__remembered(step, find_adapter_exit)) ||
	       interpreter__leave_entry(step);
}

/* A stub with no record of its own may have that of an interpreted caller, or of one further up. */
static bool leave_by_own_record(const struct java_step *step)
{
	struct frame *frame = step->step->frame;
	uint64_t fp, sender_sp;

	return frame__get(frame, step->machine->fp, &fp) &&
	       !(fp > step->sp && frame__load(frame, fp - WORD, WORD, &sender_sp) &&
		 sender_sp - fp < LARGEST_LOCALS) &&
	       exit__take(step, exit__by_record(step->machine));
}

/* A stub that passes an exception on pops its return address, and jumps to the handler. */
static bool leave_by_jump(const struct java_step *step)
{
	struct frame_exit exit = exit__at_entry(step->machine);
	struct run run;

	run_ahead(step, RUN_SKIPPING, &run);
	exit.sp.offset = (int32_t)run.popped;
	exit.pc = location__memory(step->machine->sp, exit.sp.offset - WORD);
	return run.end == RUN_RETURNS && run.popped && exit__take(step, exit);
}

static bool leave_stub(struct java_step *step, const struct blob *blob)
{
	const uint32_t size = blob->frame_size;
	const bool is_permanent = blob->is_permanent;

	if (!is_interrupted(step) && leave_by_size(step, size))
		return true;
	/* Only what is sure may lead to native code, since there is no telling where that calls. */
	step->may_return_to_c = !size || !is_permanent;
	if (step->step->pc == step->jvm->call_stub_return)
		return exit__take(step, exit__by_record(step->machine));
	if (is_permanent
		    ? tails__take(step) || exit__take(step, exit__remembered(step, exit__by_search))
		    : exit__take(step, exit__by_search(step)))
		return true;
	step->may_return_to_c = false;
	return leave_frameless(step) || leave_by_size(step, size) ||
	       (!size && (leave_by_jump(step) || leave_by_own_record(step)));
}

static bool leave(struct java_step *step, struct blob *blob, struct finding *found)
{
	switch (blob->kind) {
	case BLOB_COMPILED:
	case BLOB_NATIVE_CALL:
		if (!blob->frame_size)
			return leave_frameless(step);
		found->is_stub = false;
		return is_interrupted(step) ? leave_interrupted(step, blob, found)
					    : leave_caller(step, blob, found);
	case BLOB_INTERPRETER:
		return interpreter__leave(step, &found->scope, &found->is_stub);
	case BLOB_ADAPTERS:
		return leave_adapter(step);
	case BLOB_DISPATCH:
		return leave_frameless(step);
	case BLOB_CONTINUATIONS:
		return false;
	default:
		return leave_stub(step, blob);
	}
}

enum step_outcome jvm__step(void *state, struct generated_step *out)
{
	struct jvm *jvm = state;
	struct frame *frame = out->frame;

	if (!jvm__begin_step(jvm, out))
		return STEP_UNREAD;
	if (!blobs__cover(jvm, out->pc))
		return STEP_FOREIGN;
	struct blob *blob = blobs__find(jvm, arrival__instruction(out->arrival, out->pc));
	struct java_step step = { .jvm = jvm, .step = out, .machine = frame->machine };
	struct finding found = { .is_stub = true };

	if (!blob || !frame__get(frame, frame->machine->sp, &step.sp)) {
		out->code.kind = STEPPED_FUNCTION;
		frame->failure = STACK_RUNTIME_UNREAD;
		return STEP_ENDED;
	}
	const enum stack_end failure =
		blob->kind == BLOB_CONTINUATIONS ? STACK_OTHER_STACK : STACK_RUNTIME_UNREAD;
	const uint32_t name = out->pc == jvm->call_stub_return
				      ? jvm__intern_string(jvm, "call_stub")
				      : blob->name;

	const uint32_t size = blob->frame_size;

	step.blob = (struct address_range){ blob->start, blob->end };
	frame->missed = 0;
	const bool has_left = leave(&step, blob, &found);

	if (found.is_stub)
		found.scope = jvm__intern_scope(jvm, (struct scope){ .name = name });
	out->code =
		(struct stepped_code){ .id = found.scope ? jvm->earlier_scopes + found.scope : 0,
				       .kind = found.is_stub ? STEPPED_STUB : STEPPED_FUNCTION };
	if (has_left) {
		frame->missed = 0;
		return STEP_TAKEN;
	}
	/* A read that failed where the frame ends has given its reason. */
	if (!frame->missed || frame->missed - step.sp > MAX(size, LARGEST_STUB_FRAME) ||
	    frame->failure == STACK_NO_UNWIND_DATA)
		frame->failure = failure;
	return STEP_ENDED;
}
