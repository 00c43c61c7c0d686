#include "unwind/rule_search.h"

#include <errno.h>

#include "binary/contents.h"
#include "unwind/cfi_rule.h"
#include "unwind/trace.h"

/* Kept with a binary from its first frame on. */
struct unwind_data {
	struct cfi *cfi;
};

static void unwind_data__free(void *pointer)
{
	struct unwind_data *data = pointer;

	cfi__free(data->cfi);
	free(data);
}

static struct unwind_data *unwind_data__of(struct binary *binary)
{
	struct unwind_data *data = binary__attachment(binary);

	if (!data) {
		data = NEW(struct unwind_data);
		data->cfi = cfi__new(binary);
		binary__attach(binary, data, unwind_data__free);
	}
	return data;
}

static bool follows_call(struct code *code, uint64_t pc)
{
	const uint8_t *bytes = code__at(code, pc);

	return bytes && code->machine->follows_call(bytes);
}

/* For the idioms that decide by themselves. */
static bool rule__from_idiom(struct rule *rule, struct code *code, enum idiom_kind kind,
			     bool is_planted)
{
	if (kind == IDIOM_SIGNAL_RETURN) {
		rule->kind = RULE_LOCATIONS;
		rule->interrupts_caller = true;
		code->machine->describe_signal_frame(rule);
	} else if (kind == IDIOM_OUTERMOST || (kind == IDIOM_COROUTINE_EXIT && is_planted)) {
		rule->kind = RULE_OUTERMOST;
	} else {
		return false;
	}
	rule->is_return_planted = kind != IDIOM_OUTERMOST;
	return true;
}

static void rule__from_instructions(struct rule *rule, struct code *code, uint64_t pc,
				    enum arrival arrival)
{
	if (code__is_entry(code, pc, arrival))
		rule->kind = RULE_OUTERMOST;
	else if (!rule__from_epilogue(rule, code, pc, arrival) &&
		 !rule__from_prologue(rule, code, pc, arrival))
		rule->kind = RULE_FRAME_POINTER;
}

static void search(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival)
{
	const struct unwind_data *data = unwind_data__of(code->binary);
	const uint64_t address = arrival__instruction(arrival, pc);
	const bool is_planted = arrival == ARRIVAL_AFTER_CALL && !follows_call(code, pc);
	const struct idiom *idiom =
		code__idiom_at(code, arrival == ARRIVAL_AFTER_SYSTEM_CALL
					     ? pc - code->machine->instruction_alignment
					     : pc);
	struct cfi_function function;

	if (idiom && rule__from_idiom(rule, code, idiom->kind, is_planted))
		return;
	const int error = cfi__find(data->cfi, address, &function);

	code->is_unreadable |= error && error != -ENOENT;
	if (is_planted && (error || !function.is_signal_frame))
		rule->kind = RULE_NOT_CALLED;
	else if (error || !rule__from_cfi(rule, code->machine, &function, address))
		rule__from_instructions(rule, code, pc, arrival);
	if (idiom && idiom->kind == IDIOM_AFTER_CLONE && rule->kind == RULE_LOCATIONS)
		rule->kind = RULE_AFTER_CLONE;
}

bool rule__search(struct rule *rule, struct binary *binary, uint64_t pc, enum arrival arrival)
{
	struct code code = { .binary = binary,
			     .machine = machine__of(binary__architecture(binary)) };

	if (code.machine)
		search(rule, &code, pc, arrival);
	return !code.is_unreadable;
}
