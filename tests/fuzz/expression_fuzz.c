/* The input is an expression, and also the stack that it reads. */
#include "tests/fuzz/fuzz.h"
#include "unwind/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t present = 1;
	const struct stack_snapshot snapshot = { .segments = { { 16, size % SNAPSHOT_BLOCK, data,
								 &present } } };
	struct frame frame = { .machine = size % 2 ? &machine_x86_64 : &machine_arm64,
			       .snapshot = &snapshot,
			       .known = ~UINT64_C(0xf00),
			       .in_memory = 0xf0 };
	uint64_t result;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		frame.values[i] = 8 * i;
	expression__evaluate(cursor__over(data, size), &frame, &result);
	return 0;
}
