/*
 * V8's frames. They are on the native stack, linked by frame pointers, but what names them is in a
 * heap whose objects move. So BPF follows the links, and describes new code in parts that need no
 * knowledge of that heap. user/runtime/v8/ has the layouts, and reads the descriptions.
 */
#pragma once

#include <stdint.h>

/* Offsets in the structure that begins each name, unless a comment says otherwise. */
struct v8_layout {
	uint64_t bytecode_sizes; /* The link-time address of that table, or 0. */
	uint32_t bytecode_count;
	/* The words of the file's thread-local storage that may point to the thread's isolate. */
	uint32_t storage_isolate, storage_words;
	uint16_t thread_modules; /* From the thread pointer, to the list of those blocks. */
	uint16_t sp_register, fp_register, link_register; /* 0 if returns use the stack. */
	uint16_t bytecode_register, offset_register;
	uint16_t isolate_builtins, isolate_exit, isolate_fast_fp, isolate_fast_pc, isolate_entry;
	uint16_t entry_exit, entry_fast_fp; /* Below the frame pointer; the last may be 0. */
	uint16_t regexp_marker, baseline_kind, script_type, bytecode_type; /* Values. */
	uint16_t stream_bytes, code_data, code_positions, code_flags, code_size;
	uint16_t data_literals, data_id, has_wrapped_shared;
	uint16_t function_shared, shared_scope, shared_script, shared_id;
	uint16_t scope_flags, scope_start,
		scope_variables;    /* The start is 0 if it follows those. */
	uint16_t module_scope_type; /* A value, of scopes with one more word before those. */
	uint16_t bytecode_positions, bytecode_data;
	uint16_t safepoints_count, has_position_flags;
	uint16_t uses_translations; /* Since Maglev's code has no positions. */
};

/* What is the same in every version. A pointer to an object is its address plus one. */
enum {
	V8_MAP_TYPE = 12,
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_FIRST_LINE = 28,
	V8_SCRIPT_ID = 68,
	V8_STRING_LENGTH = 12,
	V8_STRING_DATA = 16,   /* Its characters, or the first string that it is made of. */
	V8_STRING_SECOND = 24, /* The second, a slice's start, or external characters. */
	/* A string's type. */
	V8_STRING_TYPES = 128,
	V8_SHAPE_MASK = 7,
	V8_FLAT = 0,
	V8_JOINED = 1,
	V8_EXTERNAL = 2,
	V8_SLICED = 3,
	V8_ONE_BYTE = 8,
	V8_UNCACHED = 16,
};

enum v8_tier {
	V8_NO_POSITION, /* Only the function is known. */
	V8_INTERPRETED,
	V8_BASELINE,
	V8_MAGLEV,
	V8_TURBOFAN,
	V8_REGEXP,
};

/*
 * A description has the tier, its tables, the function and then those inlined into it, by their
 * numbers. A function without a script has that of the one before.
 */
enum v8_part_kind {
	V8_END,	 /* Of a piece. If `count` is 1, the next is MAX_CODE_PIECE from its start. */
	V8_TIER, /* In `count`. */
	/* Tables are sent apart: `count` bytes at `value`. */
	V8_POSITIONS,
	V8_BYTECODE,
	V8_BYTECODE_LENGTHS, /* Of the machine code for each. */
	V8_INLININGS,
	V8_SAFEPOINTS,
	V8_TRANSLATIONS,
	V8_DEOPT_POINTS, /* Those at calls, which come last. */
	V8_FIRST_POINT,	 /* Not a table: `count` is the number of the first of those. */
	V8_FUNCTION,	 /* `count` is its place in the source. */
	V8_BUILTIN,
	V8_OWN_POSITIONS, /* The table of its bytecode, if the code has none of its own. */
	V8_SCRIPT,	  /* `count` is its id, and `value` the pointer to it. */
	V8_FIRST_LINE,	  /* In `count`, from 0. */
	V8_SOURCE,	  /* `count` characters at `value`. */
	/* Text is `count` characters that follow, padded to a word. Names come in pieces. */
	V8_NAME,
	V8_FILE,
	V8_EXCERPT, /* Of the source, from character number `value`. */
};

struct v8_part {
	uint16_t kind;	/* enum v8_part_kind */
	uint16_t width; /* Of a character. */
	uint32_t count;
	uint64_t value;
};

enum {
	V8_LONGEST_TABLE = 64 << 10,
	V8_POINT_BYTES = 24,
};

#ifdef __bpf__
#include "bpf/runtime/v8_frames.h"
#endif
