/*
 * V8 exports some of its offsets for debuggers, but too few, and under names that change. So they
 * are listed here, for the version in each of Node's even releases. What depends on how it was
 * built is read from the file.
 */
#include "runtime/v8/layouts.h"

#include "base/macros.h"

#define OBJECTS_OF_12                                                                    \
	.stream_bytes = 32, .code_data = 8, .code_positions = 16, .function_shared = 32, \
	.bytecode_positions = 24, .bytecode_data = 64
#define FUNCTIONS_OF_11                                                           \
	.code_flags = 48, .data_literals = 32, .data_id = 56, .shared_scope = 16, \
	.shared_script = 32, .shared_id = 52, .scope_flags = 12, .scope_variables = 32
#define FUNCTIONS_OF_13                                                                       \
	.code_flags = 52, .code_size = 56, .data_literals = 40, .data_id = 64,                \
	.has_wrapped_shared = true, .shared_scope = 24, .shared_script = 40, .shared_id = 60, \
	.scope_flags = 8, .scope_start = 36, .scope_variables = 48, .module_scope_type = 5,   \
	.safepoints_count = 4

enum {
	NO_SCOPE_TYPE = 16
};

static const struct {
	unsigned major, minor;
	struct v8_layout layout;
} versions[] = {
	{ 11,
	  3,
	  { FUNCTIONS_OF_11, .isolate_builtins = 72, .isolate_exit = 384, .isolate_fast_fp = 232,
	    .isolate_fast_pc = 240, .isolate_entry = 416, .stream_bytes = 16, .code_data = 16,
	    .code_positions = 24, .code_size = 56, .function_shared = 24,
	    .module_scope_type = NO_SCOPE_TYPE, .bytecode_positions = 32, .bytecode_data = 54 } },
	{ 12,
	  4,
	  { OBJECTS_OF_12, FUNCTIONS_OF_11, .isolate_builtins = 80, .isolate_exit = 272,
	    .isolate_fast_fp = 240, .isolate_fast_pc = 248, .isolate_entry = 424, .code_size = 52,
	    .module_scope_type = 3 } },
	{ 13,
	  6,
	  { OBJECTS_OF_12, FUNCTIONS_OF_13, .isolate_builtins = 88, .isolate_exit = 320,
	    .isolate_fast_fp = 296, .isolate_fast_pc = 288, .isolate_entry = 472,
	    .uses_translations = true } },
	{ 14,
	  6,
	  { OBJECTS_OF_12, FUNCTIONS_OF_13, .isolate_builtins = 88, .isolate_exit = 328,
	    .isolate_fast_fp = 304, .isolate_fast_pc = 296, .isolate_entry = 480,
	    .has_position_flags = true } },
};

int32_t v8_constant(const struct exports *exports, const char *name)
{
	struct elf_symbol symbol;
	int32_t value;

	if (!exports__find(exports, name, &symbol))
		return -1;
	/* Zeros take no room in the file. */
	return binary__read_at_address(exports->binary, symbol.address, &value, sizeof(value))
		       ? 0
		       : value;
}

static bool take_constant(const struct exports *exports, const char *name, uint16_t *to)
{
	const int32_t value = v8_constant(exports, name);

	*to = value;
	return value > 0;
}

/* The registers' numbers are DWARF's. */
static void add_machine(struct v8_layout *layout, enum architecture architecture,
			bool saves_fast_calls)
{
	const bool is_arm64 = architecture == ARCHITECTURE_ARM64;

	layout->thread_modules = is_arm64 ? 0 : 8;
	layout->sp_register = is_arm64 ? 31 : 7;
	layout->fp_register = is_arm64 ? 29 : 6;
	layout->link_register = is_arm64 ? 30 : 0;
	layout->bytecode_register = is_arm64 ? 20 : 12;
	layout->offset_register = is_arm64 ? 19 : 9;
	layout->entry_exit = is_arm64 ? 24 : 64;
	if (saves_fast_calls)
		layout->entry_fast_fp = is_arm64 ? 40 : 72;
}

bool v8_layout__find(struct v8_layout *layout, const struct exports *exports, unsigned major,
		     unsigned minor)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(versions) &&
	       (versions[i].major != major || versions[i].minor != minor))
		i++;
	/* A build that compresses pointers has other offsets throughout. */
	if (i == ARRAY_SIZE(versions) || v8_constant(exports, "v8dbg_TaggedSize") != 8)
		return false;
	*layout = versions[i].layout;
	add_machine(layout, binary__architecture(exports->binary), major >= 13);
	const bool has_all =
		take_constant(exports, "v8dbg_frametype_IrregexpFrame", &layout->regexp_marker) &&
		take_constant(exports, "v8dbg_CodeKindBaseline", &layout->baseline_kind) &&
		take_constant(exports, "v8dbg_type_Script__SCRIPT_TYPE", &layout->script_type) &&
		take_constant(exports, "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
			      &layout->bytecode_type);

	layout->regexp_marker *= 2;
	return has_all;
}
