#include "runtime/python/layouts.h"

#include "base/macros.h"

enum {
	FIRST_LISTED = 9,
	FIRST_DESCRIBED = 13,
	LARGEST_OFFSET = 256, /* In what BPF reads whole. */
	WORD = 8,
};

/* These get no more changes, and are the same on x86-64 and arm64. */
#define LISTED(minor, ...)                                   \
	[(minor)-FIRST_LISTED] = { .minor_version = (minor), \
				   .thread_next = 8,         \
				   .object_type = 8,         \
				   .object_length = 16,      \
				   .type_basic_size = 32,    \
				   .text_state = 32,         \
				   .text_kind_shift = 2,     \
				   .bytes_data = 32,         \
				   __VA_ARGS__ }
#define BEFORE_3_11(minor, instruction)                                                         \
	LISTED(minor, .interpreters = 32, .entry = PYTHON_EACH_FRAME, .interpreter_threads = 8, \
	       .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32,    \
	       .frame_instruction = (instruction), .code_bytes = 176, .code_name = 112,         \
	       .code_file = 104, .code_lines = 120, .code_first_line = 40, .ascii_bytes = 48,   \
	       .text_bytes = 72)

static const struct python_layout listed[] = {
	BEFORE_3_11(9, 104),
	BEFORE_3_11(10, 96),
	LISTED(11, .interpreters = 40, .entry = PYTHON_C_FRAMES, .interpreter_threads = 16,
	       .thread_id = 152, .thread_frame = 56, .has_c_frames = true, .c_frame_current = 8,
	       .c_frame_previous = 16, .frame_previous = 48, .frame_code = 32,
	       .frame_instruction = 56, .code_bytes = 184, .code_name = 128, .code_file = 112,
	       .code_lines = 136, .code_first_line = 72, .ascii_bytes = 48, .text_bytes = 72),
	LISTED(12, .interpreters = 40, .entry = PYTHON_ENTRY_FRAME, .interpreter_threads = 72,
	       .thread_id = 136, .thread_frame = 56, .has_c_frames = true, .c_frame_previous = 8,
	       .frame_previous = 8, .frame_instruction = 56, .frame_owner = 70, .code_bytes = 192,
	       .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 68,
	       .code_version = 92, .ascii_bytes = 40, .text_bytes = 56),
};

/*
 * From 3.13, _PyRuntime begins with _Py_DebugOffsets: groups of words, each with its structure's
 * size first. These are the places of the groups, and of the members that move within them.
 */
static const struct description {
	uint8_t thread, thread_id, frame, code, object, bytes, text;
} descriptions[] = {
	{ 19, 24, 28, 34, 44, 64, 67 },
	{ 22, 27, 31, 39, 50, 74, 77 },
	{ 22, 30, 39, 47, 58, 86, 89 },
};

enum {
	IS_FREE_THREADED = 2,
	INTERPRETERS_HEAD = 5,
	INTERPRETER_NEXT = 8,
	INTERPRETER_THREADS = 9,
	DESCRIPTION_WORDS = 96,
};

static bool read_description(struct python_layout *layout, unsigned minor, struct binary *binary,
			     uint64_t state)
{
	const struct description *at = &descriptions[minor - FIRST_DESCRIBED];
	uint64_t words[DESCRIPTION_WORDS];

	if (binary__read_at_address(binary, state, words, sizeof(words)) ||
	    memcmp(words, "xdebugpy", WORD) != 0)
		return false;
	const uint64_t *thread = words + at->thread, *frame = words + at->frame;
	const uint64_t *code = words + at->code, *bytes = words + at->bytes,
		       *text = words + at->text;
	const bool has_copies = words[IS_FREE_THREADED] && minor >= 14;

	*layout = (struct python_layout){
		.interpreters = words[INTERPRETERS_HEAD],
		.minor_version = minor,
		.entry = PYTHON_ENTRY_FRAME,
		.interpreter_next = words[INTERPRETER_NEXT],
		.interpreter_threads = words[INTERPRETER_THREADS],
		.thread_previous = thread[1],
		.thread_next = thread[2],
		.thread_frame = thread[4],
		.thread_id = words[at->thread_id],
		.frame_previous = frame[1],
		.frame_code = frame[2],
		.frame_instruction = frame[3],
		.frame_owner = frame[5],
		.frame_copy_index = has_copies ? frame[7] : 0,
		.code_file = code[1],
		.code_name = code[3],
		.code_lines = code[4],
		.code_first_line = code[5],
		.code_version =
			code[7] - sizeof(uint32_t), /* It is not listed, but its neighbour is. */
		.code_bytes = code[9],
		.code_copies = has_copies ? code[10] : 0,
		.object_type = words[at->object + 1],
		.object_length = bytes[1],
		.type_basic_size = bytes[1] + 2 * sizeof(uint64_t),
		.bytes_data = bytes[2],
		.text_state = text[1],
		.text_kind_shift = has_copies ? 8 : 2,
		.ascii_bytes = text[3],
		.text_bytes = text[3] + 2 * sizeof(uint64_t),
	};
	/* A description that was read at the wrong places would not agree with itself. */
	return text[2] == layout->object_length &&
	       layout->object_length == layout->object_type + WORD &&
	       MAX(MAX(layout->thread_id, layout->frame_owner), layout->code_bytes) <
		       LARGEST_OFFSET;
}

bool python_layout__find(struct python_layout *layout, unsigned minor_version,
			 struct binary *binary, uint64_t state)
{
	if (minor_version - FIRST_LISTED < ARRAY_SIZE(listed))
		*layout = listed[minor_version - FIRST_LISTED];
	else if (minor_version - FIRST_DESCRIBED >= ARRAY_SIZE(descriptions) ||
		 !read_description(layout, minor_version, binary, state))
		return false;
	layout->interpreters += state;
	layout->thread_bytes = MAX(layout->thread_id, layout->thread_frame) + WORD;
	layout->frame_bytes = MAX(layout->frame_instruction + WORD, layout->frame_owner + 1);
	return true;
}
