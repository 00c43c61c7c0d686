#include <dwarf.h>

#include "tests/unit/code_image.h"
#include "tests/unit/unit.h"
#include "unwind/expression.h"

static enum stack_end failure;

static bool evaluate(const uint8_t *code, size_t size, uint64_t *result)
{
	static const uint64_t stack[] = { 0x1122334455667788, 42 }, present = 1;
	const struct stack_snapshot snapshot = {
		.segments = { { 0x1000, sizeof(stack), (const uint8_t *)stack, &present } }
	};
	struct frame frame = { .machine = &machine_x86_64, .snapshot = &snapshot };

	frame__set(&frame, machine_x86_64.sp, 0x1000);
	const bool succeeded = expression__evaluate(cursor__over(code, size), &frame, result);

	failure = frame.failure;
	return succeeded;
}

static int64_t value_of(const uint8_t *code, size_t size)
{
	uint64_t result = 0;

	assert_true(evaluate(code, size, &result));
	return (int64_t)result;
}

static enum stack_end failure_of(const uint8_t *code, size_t size)
{
	uint64_t result;

	assert_false(evaluate(code, size, &result));
	return failure;
}

TEST(operations_do_what_dwarf_says)
{
	assert_int_equal(value_of(BYTES(DW_OP_const1s, 0xfe)), -2);
	assert_int_equal(value_of(BYTES(DW_OP_const2u, 0xfe, 0xff)), 0xfffe);
	assert_int_equal(value_of(BYTES(DW_OP_lit3, DW_OP_lit8, DW_OP_minus)), -5);
	assert_int_equal(value_of(BYTES(DW_OP_consts, 0x77, DW_OP_lit2, DW_OP_div)), -4);
	assert_int_equal(value_of(BYTES(DW_OP_consts, 0x78, DW_OP_lit1, DW_OP_shra, DW_OP_abs)), 4);
	assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_neg, DW_OP_lit0, DW_OP_lt)), 1);
	assert_int_equal(
		value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2)), 3);
	assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_swap, DW_OP_over)), 2);
	assert_int_equal(value_of(BYTES(DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9)), 7);
	assert_int_equal(value_of(BYTES(DW_OP_breg7, 8, DW_OP_deref, DW_OP_plus_uconst, 8)), 50);
	assert_int_equal(value_of(BYTES(DW_OP_bregx, 7, 1, DW_OP_deref_size, 2)), 0x6677);
}

TEST(faults_are_failures)
{
	assert_int_equal(failure_of(BYTES(DW_OP_breg7, 9, DW_OP_deref)), STACK_COPY_LIMIT);
	assert_int_equal(failure_of(BYTES(DW_OP_breg3, 0)), STACK_NO_UNWIND_DATA);
	assert_int_equal(failure_of(BYTES(DW_OP_lit1, DW_OP_plus)), STACK_NO_UNWIND_DATA);
	assert_int_equal(failure_of(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_mod)),
			 STACK_NO_UNWIND_DATA);
	assert_int_equal(failure_of(BYTES(DW_OP_skip, 0xfd, 0xff)), STACK_NO_UNWIND_DATA);
	assert_int_equal(failure_of(BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff)),
			 STACK_NO_UNWIND_DATA);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operations_do_what_dwarf_says),
		cmocka_unit_test(faults_are_failures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
