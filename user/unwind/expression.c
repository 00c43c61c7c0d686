#include "unwind/expression.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 32,
	MAX_STEPS = 256, /* Expressions can loop. */
};

/* Any fault fails the cursor. */
struct evaluator {
	struct cursor in;
	struct frame *frame;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
};

static void push(struct evaluator *run, uint64_t value)
{
	if (run->depth == MAX_DEPTH)
		run->in.failed = true;
	else
		run->stack[run->depth++] = value;
}

static uint64_t peek(struct evaluator *run, size_t index)
{
	if (index < run->depth)
		return run->stack[run->depth - 1 - index];
	run->in.failed = true;
	return 0;
}

static uint64_t pop(struct evaluator *run)
{
	const uint64_t top = peek(run, 0);

	run->depth -= run->depth > 0;
	return top;
}

static void push_register(struct evaluator *run, uint64_t number)
{
	const struct machine *machine = run->frame->machine;
	uint64_t value = 0;

	if (number > machine->dwarf_pc ||
	    !frame__get(run->frame, number == machine->dwarf_pc ? REGISTER_PC : number, &value))
		run->in.failed = true;
	push(run, value + cursor__sleb(&run->in));
}

static void dereference(struct evaluator *run, size_t size)
{
	const uint64_t address = pop(run);
	uint64_t value = 0;

	if (run->in.failed || !size || size > sizeof(value) ||
	    !frame__load(run->frame, address, size, &value))
		run->in.failed = true;
	push(run, value);
}

/* DW_OP_const1u to DW_OP_const8s alternate between unsigned and signed. */
static void push_constant(struct evaluator *run, unsigned index)
{
	const size_t size = 1U << index / 2, unused_bits = 64 - 8 * size;
	const uint64_t value = cursor__number(&run->in, size);

	push(run, index % 2 ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value);
}

/* Moves the top of the stack beneath the next `count` values. */
static void sink(struct evaluator *run, size_t count)
{
	const uint64_t top = peek(run, 0);

	peek(run, count);
	if (run->in.failed)
		return;
	uint64_t *place = &run->stack[run->depth - 1 - count];

	memmove(place + 1, place, count * sizeof(*place));
	*place = top;
}

static void jump_if(struct evaluator *run, bool condition)
{
	const int16_t distance = (int16_t)cursor__u16(&run->in);

	if (condition)
		cursor__seek(&run->in, run->in.position + distance);
}

static uint64_t combine(struct evaluator *run, uint8_t code, uint64_t left, uint64_t right)
{
	switch (code) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (int64_t)left >> (right < 64 ? right : 63);
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		break;
	}
	if (code == DW_OP_mod && right)
		return left % right;
	if (code == DW_OP_div && right)
		return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
	run->in.failed = true;
	return 0;
}

static void run_arithmetic(struct evaluator *run, uint8_t code)
{
	const uint64_t top = pop(run);

	if (code == DW_OP_neg || (code == DW_OP_abs && (int64_t)top < 0))
		push(run, -top);
	else if (code == DW_OP_abs)
		push(run, top);
	else if (code == DW_OP_not)
		push(run, ~top);
	else if (code == DW_OP_plus_uconst)
		push(run, top + cursor__uleb(&run->in));
	else
		push(run, combine(run, code, pop(run), top));
}

static void run_operation(struct evaluator *run, uint8_t code)
{
	switch (code) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(run, code - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		push_constant(run, code - DW_OP_const1u);
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push(run, cursor__leb128(&run->in, code == DW_OP_consts));
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(run, code - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(run, cursor__uleb(&run->in));
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(run, code == DW_OP_deref ? sizeof(uint64_t) : cursor__u8(&run->in));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(run, peek(run, code == DW_OP_over));
		break;
	case DW_OP_pick:
		push(run, peek(run, cursor__u8(&run->in)));
		break;
	case DW_OP_drop:
		pop(run);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink(run, code == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		jump_if(run, code == DW_OP_skip || pop(run));
		break;
	default:
		run_arithmetic(run, code);
	}
}

bool expression__evaluate(struct cursor code, struct frame *frame, uint64_t *result)
{
	struct evaluator run = { .in = code, .frame = frame };

	frame->failure = STACK_NO_UNWIND_DATA;
	if (frame->known & REGISTER_BIT(REGISTER_CFA))
		push(&run, frame->values[REGISTER_CFA]);
	for (unsigned steps = 0; cursor__left(&run.in); steps++) {
		if (steps == MAX_STEPS)
			return false;
		run_operation(&run, cursor__u8(&run.in));
	}
	*result = pop(&run);
	return !run.in.failed;
}
