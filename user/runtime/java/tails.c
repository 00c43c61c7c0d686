#include "runtime/java/tails.h"

enum {
	WORD = 8,
	MOST_STEPS = 8192,
	MOST_TAILS = 4096,
};

struct placed_effect {
	struct effect effect;
	uint64_t pc; /* Or that of the first jump, if it comes after. */
};

struct effect_list {
	struct placed_effect *items;
	size_t count, capacity;
};

static uint64_t followed_registers(const struct machine *machine)
{
	return REGISTER_BIT(machine->sp) | REGISTER_BIT(machine->fp) | REGISTER_BIT(REGISTER_PC) |
	       (machine->link == REGISTER_NONE ? 0 : REGISTER_BIT(machine->link));
}

/* False if it saves one of those registers, which is then not on the stack yet. */
static bool add_effects(const struct machine *machine, const struct instruction *instruction,
			uint64_t pc, struct effect_list *list)
{
	const uint64_t followed = followed_registers(machine);

	for (size_t i = 0; i < instruction->effect_count; i++) {
		struct effect effect = instruction->effects[i];

		if (effect.subject == REGISTER_NONE || !(followed & REGISTER_BIT(effect.subject)))
			continue;
		if (effect.kind == EFFECT_STORE)
			return false;
		if (effect.base == REGISTER_NONE || !(followed & REGISTER_BIT(effect.base)))
			effect.base = REGISTER_NONE;
		vector_push(list, (struct placed_effect){ effect, pc });
	}
	for (uint64_t lost = instruction->clobbered & followed; lost; lost &= lost - 1)
		vector_push(list,
			    (struct placed_effect){
				    { EFFECT_SET, __builtin_ctzll(lost), REGISTER_NONE, 0 }, pc });
	return true;
}

/* Goes past every branch but one that leaves a loop. Returns whether that comes to a return. */
static bool gather(const struct java_step *step, struct effect_list *list)
{
	uint64_t pc = step->step->pc, first_jump = 0, loop_exit = 0;
	struct instruction instruction;
	struct code code;

	java_step__open_code(step, &code);
	for (int i = 0; i < MOST_STEPS && code__decode(&code, pc, &instruction) &&
			add_effects(step->machine, &instruction, first_jump ?: pc, list);
	     i++) {
		if (instruction.flow == FLOW_BRANCH)
			loop_exit = instruction.target;
		if (instruction.flow == FLOW_JUMP && instruction.target < pc && pc < loop_exit)
			instruction.target = loop_exit;
		if (instruction.flow == FLOW_JUMP)
			first_jump = first_jump ?: pc;
		else if (!flow__goes_on(instruction.flow))
			return instruction.flow == FLOW_RETURN;
		pc = instruction.flow == FLOW_JUMP ? instruction.target : pc + instruction.size;
	}
	return false;
}

/* It keeps only what counts in the end, and so holds for all the code up to the first of that. */
static struct tail find_tail(const struct java_step *step)
{
	const struct machine *machine = step->machine;
	const struct tail none = { .code = { step->step->pc, step->step->pc + 1 } };
	uint64_t needed =
		REGISTER_BIT(machine->sp) | REGISTER_BIT(machine->fp) | REGISTER_BIT(REGISTER_PC);
	struct effect_list list = { 0 };
	struct tail tail = none;

	for (size_t i = gather(step, &list) ? list.count : 0; i--;) {
		const struct effect effect = list.items[i].effect;

		if (!(needed & REGISTER_BIT(effect.subject)))
			continue;
		if (effect.base == REGISTER_NONE || tail.count == ARRAY_SIZE(tail.effects)) {
			tail = none;
			break;
		}
		needed = (needed & ~REGISTER_BIT(effect.subject)) | REGISTER_BIT(effect.base);
		tail.effects[tail.count++] = effect;
		tail.code.end = list.items[i].pc + 1;
	}
	vector_free(&list);
	return tail;
}

static const struct tail *tail_at(const struct java_step *step)
{
	struct jvm *jvm = step->jvm;

	vector_for_each(tail, &jvm->tails)
		if (tail->code.start <= step->step->pc && step->step->pc < tail->code.end)
			return tail;
	if (jvm->tails.count == MOST_TAILS)
		jvm->tails.count = 0;
	vector_push(&jvm->tails, find_tail(step));
	return vector_last(&jvm->tails);
}

bool tails__take(const struct java_step *step)
{
	const struct machine *machine = step->machine;
	const struct tail *tail = tail_at(step);
	struct frame frame = *step->step->frame;
	uint64_t value, pc, sp, fp;

	for (size_t i = tail->count; i--;) {
		const struct effect *effect = &tail->effects[i];

		if (!frame__get(&frame, effect->base, &value))
			return false;
		value += effect->offset;
		if (effect->kind == EFFECT_LOAD && !frame__load(&frame, value, WORD, &value))
			return false;
		frame__set(&frame, effect->subject, value);
	}
	return tail->count && frame__get(&frame, REGISTER_PC, &pc) &&
	       frame__get(&frame, machine->sp, &sp) && frame__get(&frame, machine->fp, &fp) &&
	       java_step__accept(step, pc, sp, fp);
}
