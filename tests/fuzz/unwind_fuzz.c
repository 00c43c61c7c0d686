/* The input is code, call frame instructions for its first part, and a stack to walk through it. */
#include <stdlib.h>

#include "base/cursor.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/code_image.h"
#include "unwind/unwinder.h"

enum {
	STACK = 0x10000,
	STACK_WORDS = 128,
	DESCRIBED_SIZE = 32,
	GENERATED = IMAGE_CODE + 120,
};

/* A byte is an address in the code or in the stack, so that walks get somewhere. */
static uint64_t read_word(struct cursor *in)
{
	const uint8_t byte = cursor__u8(in);

	return byte < STACK_WORDS ? STACK + 8 * byte : IMAGE_CODE + byte - STACK_WORDS;
}

static void walk(struct binary *binary, const struct stack_snapshot *snapshot)
{
	static struct unwinder *unwinder;
	struct mapped_file file = { MAPPED_FILE, "image", binary, .references = 1 };
	struct mapped_file generated = { MAPPED_ANONYMOUS, "", NULL, .references = 1 };
	struct map_group *group = map_group__new();

	if (!unwinder)
		unwinder = unwinder__new();
	map_group__add(group, &(struct mapping){ IMAGE_BASE, IMAGE_CODE + IMAGE_CODE_SIZE,
						 .file = &file });
	map_group__add(group, &(struct mapping){ GENERATED, IMAGE_CODE + IMAGE_CODE_SIZE,
						 .file = &generated });
	const struct unwound_stack stack = unwinder__walk(unwinder, snapshot, group, 0);

	if (!stack.count || stack.end >= STACK_END_COUNT)
		abort();
	map_group__put(group);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t present = 1;
	struct cursor in = cursor__over(data, size);
	const uint8_t choices = cursor__u8(&in), place = cursor__u8(&in);
	const struct cursor code = cursor__slice(&in, cursor__u8(&in));
	const struct cursor instructions = cursor__slice(&in, cursor__u8(&in));
	struct code_image image = { .architecture =
					    choices & 1 ? ARCHITECTURE_X86_64 : ARCHITECTURE_ARM64,
				    .format = (choices >> 3) % (IMAGE_DEBUG_FRAME + 1),
				    .entry = choices & 2 ? DESCRIBED_SIZE : 0 };
	uint64_t registers[SNAPSHOT_REGISTERS], stack[STACK_WORDS];

	if (in.failed)
		return 0;
	code_image__put(&image, 0, code.bytes, code.size);
	code_image__add_function(&image, 0, DESCRIBED_SIZE, instructions.bytes, instructions.size);
	for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
		registers[i] = read_word(&in);
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = read_word(&in);
	struct binary *binary = code_image__open(&image);

	walk(binary, &(struct stack_snapshot){ image.architecture, IMAGE_CODE + place, registers,
					       choices & 4, .code = image.code,
					       .segments = { { STACK, sizeof(stack),
							       (uint8_t *)stack, &present } } });
	binary__put(binary);
	return 0;
}
