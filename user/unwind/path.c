#include "unwind/path.h"

#include <stdlib.h>

enum {
	CALL_ALIGNMENT = 16,
	MAX_OFFSET = 1 << 30,
};

static const struct location unknown;

struct path path__start(const struct machine *machine, uint64_t pc)
{
	struct path path = { .machine = machine, .pc = pc };

	for (unsigned number = 0; number < machine->register_count; number++)
		path.registers[number] = location__value(number, 0);
	return path;
}

static struct location plus(struct location location, int64_t offset)
{
	if (offset == 0)
		return location;
	if (location.kind != LOCATION_VALUE || llabs(location.offset + offset) > MAX_OFFSET)
		return unknown;
	return location__value(location.base, (int32_t)(location.offset + offset));
}

static struct stack_slot *find_slot(struct path *path, struct location address)
{
	for (struct stack_slot *slot = path->slots; slot < path->slots + path->slot_count; slot++)
		if (slot->address.base == address.base && slot->address.offset == address.offset)
			return slot;
	return NULL;
}

struct location path__load(struct path *path, struct location address)
{
	if (address.kind != LOCATION_VALUE)
		return unknown;
	const struct stack_slot *slot = find_slot(path, address);

	return slot ? slot->value : location__memory(address.base, address.offset);
}

static bool is_worth_a_slot(const struct path *path, const struct effect *effect,
			    struct location address)
{
	const struct machine *machine = path->machine;
	const bool is_push = effect->base == machine->sp && effect->offset < 0;
	const bool is_on_stack = address.base == machine->sp || address.base == machine->fp;

	return is_push || (is_on_stack && path->slot_count < PATH_SLOTS / 2);
}

static bool store(struct path *path, const struct effect *effect, struct location address)
{
	if (effect->subject != REGISTER_NONE &&
	    location__is_register(path->registers[effect->subject], effect->subject))
		path->stored |= REGISTER_BIT(effect->subject);
	if (address.kind != LOCATION_VALUE)
		return true;
	struct stack_slot *slot = find_slot(path, address);

	if (!slot) {
		if (!is_worth_a_slot(path, effect, address))
			return true;
		if (path->slot_count == PATH_SLOTS)
			return false;
		slot = &path->slots[path->slot_count++];
	}
	*slot = (struct stack_slot){ address, effect->subject == REGISTER_NONE
						      ? unknown
						      : path->registers[effect->subject] };
	return true;
}

static void forget(struct path *path, uint64_t registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctzll(registers)] = unknown;
}

static void set(struct path *path, unsigned subject, struct location value, int32_t offset)
{
	if (subject == path->machine->sp && value.kind == LOCATION_MEMORY) {
		const bool is_first = path->reloaded.kind == LOCATION_UNKNOWN;

		if (is_first)
			path->reloaded = value;
		value = is_first ? location__value(REGISTER_CFA, 0) : unknown;
	}
	path->registers[subject] = plus(value, offset);
}

bool path__is_aligned_with(const struct path *path, struct location sp)
{
	const struct location earlier = path->sp_at_call;

	return earlier.kind != LOCATION_VALUE || sp.kind != LOCATION_VALUE ||
	       earlier.base != sp.base ||
	       ((int64_t)sp.offset - earlier.offset) % CALL_ALIGNMENT == 0;
}

void path__pass_call(struct path *path, uint8_t size, uint64_t kept)
{
	const struct machine *machine = path->machine;

	kept |= machine->callee_saved | REGISTER_BIT(machine->sp);
	forget(path, (REGISTER_BIT(machine->register_count) - 1) & ~kept);
	path->pc += size;
}

bool path__note_call(struct path *path)
{
	const struct machine *machine = path->machine;
	const struct location sp = path->registers[machine->sp];

	if (!path__is_aligned_with(path, sp))
		return false;
	if (sp.kind == LOCATION_VALUE)
		path->sp_at_call = sp;
	path__pass_call(path, 0, 0);
	return true;
}

bool path__run(struct path *path, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		const struct location sum = plus(path->registers[effect->base], effect->offset);

		if (effect->kind == EFFECT_SET)
			set(path, effect->subject, path->registers[effect->base], effect->offset);
		else if (effect->kind == EFFECT_LOAD)
			set(path, effect->subject, path__load(path, sum), 0);
		else if (!store(path, effect, sum))
			return false;
	}
	forget(path, instruction->clobbered);
	path->pc += instruction->size;
	return instruction->flow != FLOW_CALL || path__note_call(path);
}
