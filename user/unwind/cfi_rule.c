#include "unwind/cfi_rule.h"

#include <dwarf.h>

enum {
	MAX_REMEMBERED_ROWS = 8,
	PACKED_OPERAND = 0x3f, /* Three instructions have an operand in their first byte. */
	PUSHED_PAIR = 16,
	COLUMNS = GENERAL_REGISTERS + 1,
	COLUMN_IGNORED = GENERAL_REGISTERS, /* Takes the rules of vector registers. */
};

struct column {
	bool is_changed; /* If not, the caller has the same value. */
	uint8_t kind, base;
	uint8_t expression_size;
	int32_t offset;
	const uint8_t *expression;
};

struct row {
	struct column cfa, columns[COLUMNS];
};

struct interpreter {
	const struct cfi_function *function;
	struct cursor in;
	uint64_t location;
	struct row row, initial, remembered[MAX_REMEMBERED_ROWS];
	unsigned remembered_count;
};

static size_t column_index(uint64_t number)
{
	return number < GENERAL_REGISTERS ? number : COLUMN_IGNORED;
}

static struct column *read_column(struct interpreter *run)
{
	return &run->row.columns[column_index(cursor__uleb(&run->in))];
}

static int32_t narrowed(struct interpreter *run, uint64_t offset)
{
	if ((int64_t)offset != (int32_t)offset)
		run->in.failed = true;
	return (int32_t)offset;
}

static int32_t read_factored(struct interpreter *run, bool is_signed)
{
	return narrowed(run, cursor__leb128(&run->in, is_signed) * run->function->data_alignment);
}

static void set_near_cfa(struct column *column, enum location_kind kind, int32_t offset)
{
	*column = (struct column){ true, kind, REGISTER_CFA, .offset = offset };
}

/* These two leave the offset alone: assembly returns from an expression to an earlier one. */
static void read_base(struct interpreter *run, struct column *column)
{
	const uint64_t base = cursor__uleb(&run->in);

	column->is_changed = true;
	column->kind = base < GENERAL_REGISTERS ? LOCATION_VALUE : LOCATION_UNKNOWN;
	column->base = column_index(base);
}

static void read_expression(struct interpreter *run, struct column *column, enum location_kind kind)
{
	const uint64_t size = cursor__uleb(&run->in);

	column->is_changed = true;
	column->kind = size <= RULE_EXPRESSION_BYTES ? kind : LOCATION_UNKNOWN;
	column->expression = cursor__take(&run->in, size);
	column->expression_size = size;
}

static void restore_column(struct interpreter *run, uint64_t number)
{
	run->row.columns[column_index(number)] = run->initial.columns[column_index(number)];
}

static bool run_register_instruction(struct interpreter *run, uint8_t code)
{
	struct column *column = read_column(run);

	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_near_cfa(column, LOCATION_MEMORY,
			     read_factored(run, code == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_near_cfa(column, LOCATION_MEMORY,
			     narrowed(run, -(int64_t)read_factored(run, false)));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_near_cfa(column, LOCATION_VALUE,
			     read_factored(run, code == DW_CFA_val_offset_sf));
		return true;
	case DW_CFA_restore_extended:
		restore_column(run, column - run->row.columns);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		*column = (struct column){ .is_changed = code == DW_CFA_undefined };
		return true;
	case DW_CFA_register:
		column->offset = 0;
		read_base(run, column);
		return true;
	case DW_CFA_expression:
		read_expression(run, column, LOCATION_EXPRESSION_MEMORY);
		return true;
	case DW_CFA_val_expression:
		read_expression(run, column, LOCATION_EXPRESSION_VALUE);
		return true;
	default:
		return false;
	}
}

static bool run_extended_instruction(struct interpreter *run, uint8_t code)
{
	struct column *cfa = &run->row.cfa;

	if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register)
		read_base(run, cfa);
	switch (code) {
	case DW_CFA_nop:
	case DW_CFA_def_cfa_register:
	case DW_CFA_AARCH64_negate_ra_state: /* Signatures are masked off whether there or not. */
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		run->location += cursor__number(&run->in, 1U << (code - DW_CFA_advance_loc1)) *
				 run->function->code_alignment;
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		cfa->offset = narrowed(run, cursor__uleb(&run->in));
		return true;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		cfa->offset = read_factored(run, true);
		return true;
	case DW_CFA_def_cfa_expression:
		read_expression(run, cfa, LOCATION_EXPRESSION_VALUE);
		return true;
	case DW_CFA_remember_state:
		if (run->remembered_count == MAX_REMEMBERED_ROWS)
			return false;
		run->remembered[run->remembered_count++] = run->row;
		return true;
	case DW_CFA_restore_state:
		if (!run->remembered_count)
			return false;
		run->row = run->remembered[--run->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor__uleb(&run->in);
		return true;
	default:
		return run_register_instruction(run, code);
	}
}

static bool run_until(struct interpreter *run, struct cursor instructions, uint64_t address)
{
	for (run->in = instructions; cursor__left(&run->in) && run->location <= address;) {
		const uint8_t code = cursor__u8(&run->in), operand = code & PACKED_OPERAND;

		switch (code - operand) {
		case DW_CFA_advance_loc:
			run->location += operand * run->function->code_alignment;
			break;
		case DW_CFA_offset:
			set_near_cfa(&run->row.columns[column_index(operand)], LOCATION_MEMORY,
				     read_factored(run, false));
			break;
		case DW_CFA_restore:
			restore_column(run, operand);
			break;
		default:
			if (!run_extended_instruction(run, code))
				return false;
		}
	}
	return !run->in.failed;
}

static struct location location_of(const struct column *column, struct rule *rule)
{
	const struct location in_rule = { .kind = column->kind,
					  .size = column->expression_size,
					  .offset = rule->expression_size };

	if (column->kind == LOCATION_VALUE || column->kind == LOCATION_MEMORY)
		return (struct location){ column->kind, column->base, .offset = column->offset };
	if (column->kind == LOCATION_UNKNOWN ||
	    in_rule.offset + in_rule.size > RULE_EXPRESSION_BYTES)
		return (struct location){ 0 };
	memcpy(rule->expressions + in_rule.offset, column->expression, in_rule.size);
	rule->expression_size += in_rule.size;
	return in_rule;
}

bool rule__from_cfi(struct rule *rule, const struct machine *machine,
		    const struct cfi_function *function, uint64_t address)
{
	struct interpreter run; /* Large, and most of it is never used. */

	run.function = function;
	run.location = function->start;
	run.remembered_count = 0;
	run.row = run.initial = (struct row){ 0 };
	if (function->return_column >= GENERAL_REGISTERS ||
	    !run_until(&run, function->common_instructions, address))
		return false;
	run.initial = run.row;
	if (!run_until(&run, function->instructions, address))
		return false;
	const struct column *returned = &run.row.columns[function->return_column];

	/* glibc's resolver for arm64 leaves the pair that the PLT pushed out of its frame. */
	if (machine->link != REGISTER_NONE && returned->kind == LOCATION_MEMORY &&
	    returned->offset == PUSHED_PAIR / 2)
		set_near_cfa(&run.row.columns[machine->sp], LOCATION_VALUE, PUSHED_PAIR);
	if (returned->is_changed && returned->kind == LOCATION_UNKNOWN) {
		rule->kind = RULE_OUTERMOST;
		return true;
	}
	rule->kind = RULE_LOCATIONS;
	rule->interrupts_caller = function->is_signal_frame;
	rule->cfa = location_of(&run.row.cfa, rule);
	rule->return_address = returned->is_changed ? location_of(returned, rule)
						    : location__value(function->return_column, 0);
	for (unsigned number = 0; number < machine->register_count; number++) {
		if (number == function->return_column)
			rule__set(rule, number, (struct location){ 0 });
		else if (run.row.columns[number].is_changed)
			rule__set(rule, number, location_of(&run.row.columns[number], rule));
	}
	return true;
}
