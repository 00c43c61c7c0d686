#include "unwind/rule_search.h"

#include <dwarf.h>
#include <errno.h>

#include "base/memory.h"
#include "binary/contents.h"
#include "unwind/cfi_rule.h"
#include "unwind/go_rule.h"
#include "unwind/trace.h"
#include "unwind/unwind_data.h"

enum {
	V8_BUILTIN_ALIGNMENT = 32
};

static bool rule__from_idiom(struct rule *rule, const struct machine *machine, enum idiom_kind kind,
			     bool is_planted)
{
	if (kind == IDIOM_SIGNAL_RETURN) {
		rule->kind = RULE_LOCATIONS;
		rule->interrupts_caller = true;
		machine->describe_signal_frame(rule);
	} else if (kind == IDIOM_OUTERMOST || (kind == IDIOM_COROUTINE_EXIT && is_planted)) {
		rule->kind = RULE_OUTERMOST;
	} else {
		return false;
	}
	rule->is_pc_exact |= is_planted;
	return true;
}

static void amend_for_idiom(struct rule *rule, const struct machine *machine, enum idiom_kind kind,
			    enum arrival arrival)
{
	if (kind == IDIOM_AFTER_CLONE && rule->kind == RULE_LOCATIONS) {
		rule->kind = RULE_AFTER_CLONE;
	} else if (kind == IDIOM_STUB && rule->kind == RULE_OUTERMOST &&
		   arrival == ARRIVAL_INTERRUPTED) {
		rule->kind = RULE_LOCATIONS;
		rule->cfa = location__value(machine->sp, 0);
		rule->return_address = location__value(machine->link, 0);
		rule->lost = REGISTER_BIT(machine->link);
	}
}

static bool is_on_same_stack(const struct rule *rule, const struct machine *machine)
{
	return rule->kind != RULE_LOCATIONS || rule->cfa.base == machine->sp ||
	       rule->cfa.base == machine->fp;
}

/* Until a switch has left the stack, its caller is the one that it came from, not where it goes. */
static bool rule__from_tracing(struct rule *rule, struct code *code, uint64_t pc,
			       enum arrival arrival)
{
	struct rule behind = *rule;

	if (!rule__from_epilogue(rule, code, pc, arrival) &&
	    !rule__from_unusual_epilogue(rule, code, pc, arrival))
		return rule__from_prologue(rule, code, pc, arrival);
	if (!is_on_same_stack(rule, code->machine) && rule__from_switch(&behind, code, pc, arrival))
		*rule = behind;
	return true;
}

static void rule__from_instructions(struct rule *rule, struct code *code, uint64_t pc,
				    enum arrival arrival)
{
	if (code__is_entry(code, pc, arrival))
		rule->kind = RULE_OUTERMOST;
	else if (!rule__from_tracing(rule, code, pc, arrival))
		rule->kind = RULE_FRAME_POINTER;
}

static bool says_nothing(struct cursor instructions)
{
	while (cursor__left(&instructions))
		if (cursor__u8(&instructions) != DW_CFA_nop)
			return false;
	return true;
}

/* Assembly often has an entry that only marks its ends, however it moves the stack pointer. The
 * word that this points to may be an old return address, which no walk would find fault with. */
static void correct_empty_entry(struct rule *rule, struct code *code, uint64_t pc,
				enum arrival arrival)
{
	struct rule traced = { .is_pc_exact = rule->is_pc_exact };

	if (rule__from_epilogue(&traced, code, pc, arrival) && traced.kind == RULE_LOCATIONS &&
	    is_on_same_stack(&traced, code->machine) &&
	    traced.return_address.kind == LOCATION_MEMORY && !rule__agrees(&traced, rule))
		*rule = traced;
}

/* As V8 gives up optimized code, it makes frames that return to the starts of builtins. Those in
 * turn set the link register themselves, where there is one. */
static bool may_v8_plant(const struct machine *machine, uint64_t pc)
{
	return pc % V8_BUILTIN_ALIGNMENT == 0 || machine->link != REGISTER_NONE;
}

/* V8's builtins have no unwind data, and are slow to trace, but keep a frame record across calls.
 */
static void rule__from_v8(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival,
			  bool is_planted)
{
	if (arrival != ARRIVAL_AFTER_CALL)
		rule__from_instructions(rule, code, pc, arrival);
	/* A path that leaves the stack is that of an exception, on its way to the handler. */
	if (arrival == ARRIVAL_AFTER_CALL || !is_on_same_stack(rule, code->machine))
		*rule = (struct rule){ .kind = RULE_FRAME_POINTER, .is_pc_exact = is_planted };
}

/* A planted return address is one that no call pushed. Only a few kinds are known to be frames. */
static void rule__from_tables(struct rule *rule, struct code *code, uint64_t pc,
			      enum arrival arrival, bool is_planted)
{
	AUTO(unwind_data__give_back) struct unwind_data *data = unwind_data__borrow(code->binary);
	const uint64_t address = arrival__instruction(arrival, pc);
	struct cfi_function function;
	struct go_frame go_function;

	if (data->go && go_table__frame(data->go, address, &go_function)) {
		if (is_planted && !(go_function.flags & GO_TOP_FRAME))
			rule->kind = RULE_NOT_CALLED;
		else
			rule__from_go(rule, &go_function, code, pc, arrival);
		return;
	}
	const int error = cfi__find_anywhere(data->cfi, address, &function);

	code->is_unreadable |= error && error != -ENOENT;
	if (error == -ENOENT && data->has_v8 && (!is_planted || may_v8_plant(code->machine, pc)))
		rule__from_v8(rule, code, pc, arrival, is_planted);
	else if (is_planted && (error || !function.is_signal_frame))
		rule->kind = RULE_NOT_CALLED;
	else if (error || !rule__from_cfi(rule, code->machine, &function, address))
		rule__from_instructions(rule, code, pc, arrival);
	else if (rule->kind == RULE_LOCATIONS && !function.is_signal_frame &&
		 says_nothing(function.instructions))
		correct_empty_entry(rule, code, pc, arrival);
}

bool rule__search(struct rule *rule, struct binary *binary, struct instruction_cache *cache,
		  uint64_t pc, enum arrival arrival)
{
	const struct machine *machine = machine__of(binary__architecture(binary));
	struct code code = { .binary = binary, .cache = cache, .machine = machine };
	const uint8_t *bytes = machine ? code__at(&code, pc) : NULL;

	if (!bytes)
		return !code.is_unreadable;
	/* The call has moved the pc: it was an exec, or is to be restarted, or a handler is due. */
	if (arrival == ARRIVAL_AFTER_SYSTEM_CALL && !machine->follows_system_call(bytes)) {
		arrival = ARRIVAL_INTERRUPTED;
		rule->is_pc_exact = true;
	}
	const bool is_planted = arrival == ARRIVAL_AFTER_CALL && !machine->follows_call(bytes);
	const struct idiom *idiom = code__idiom_at(
		&code,
		arrival == ARRIVAL_AFTER_SYSTEM_CALL ? pc - machine->instruction_alignment : pc);

	/* The CFI of an entry point may begin to say so only after its landing pad. */
	if (pc == binary__layout(binary)->entry && arrival == ARRIVAL_INTERRUPTED &&
	    code__is_entry(&code, pc, arrival))
		rule->kind = RULE_OUTERMOST;
	else if (idiom && idiom->kind == IDIOM_MISDESCRIBED && !is_planted)
		rule__from_instructions(rule, &code, pc, arrival);
	else if (!idiom || !rule__from_idiom(rule, machine, idiom->kind, is_planted))
		rule__from_tables(rule, &code, pc, arrival, is_planted);
	if (idiom)
		amend_for_idiom(rule, machine, idiom->kind, arrival);
	return !code.is_unreadable;
}

bool rule__search_again(struct rule *rule, struct binary *binary, struct instruction_cache *cache,
			uint64_t pc, enum arrival arrival)
{
	struct code code = { .binary = binary,
			     .cache = cache,
			     .machine = machine__of(binary__architecture(binary)) };
	AUTO(unwind_data__give_back) struct unwind_data *data = unwind_data__borrow(binary);
	const uint64_t address = arrival__instruction(arrival, pc);
	struct cfi_function function;
	struct go_frame go_function;

	if (!code.machine || (data->go && go_table__frame(data->go, address, &go_function)))
		return true;
	if (!rule__from_tracing(rule, &code, pc, arrival) &&
	    cfi__find_anywhere(data->cfi, address, &function) == 0)
		rule__from_start(rule, &code, function.start, pc, arrival);
	return !code.is_unreadable;
}
