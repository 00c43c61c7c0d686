/* CPython: knowing its file, and naming its code objects. */
#include <stdio.h>

#include "base/text.h"
#include "runtime/python/layouts.h"
#include "runtime/python/lines.h"
#include "runtime/runtime.h"

enum {
	FINAL_RELEASE = 0xf,
	LONGEST_TEXT = MAX_CODE_PIECE / 4,
	LONGEST_LINE_TABLE = 4 * MAX_CODE_PIECE,
};

_Static_assert(sizeof(struct python_layout) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS,
	       "BPF must be given all of it");

static bool has_python_prefix(const char *name)
{
	return text_starts_with(name, "Py") || text_starts_with(name, "_Py");
}

/* Returns the minor version, or 0 for one that cannot be read. */
static unsigned find_version(const struct exports *exports, struct runtime_file *file)
{
	struct elf_symbol symbol;
	uint8_t hex[4]; /* The release, and the micro, minor and major numbers. */

	if (find_any_symbol(exports, "Py_Version", &symbol)) {
		if (binary__read_at_address(exports->binary, symbol.address, hex, sizeof(hex)))
			return 0;
		const bool is_final = hex[0] >> 4 == FINAL_RELEASE;

		snprintf(file->version, sizeof(file->version), "%u.%u.%u%s", hex[3], hex[2], hex[1],
			 is_final ? "" : " (a pre-release)");
		return is_final && hex[3] == 3 ? hex[2] : 0;
	}
	/* Before 3.11, a version is known by the functions that it added. */
	const unsigned minor = find_any_symbol(exports, "Py_NewRef", &symbol)	    ? 10
			       : find_any_symbol(exports, "PyCMethod_New", &symbol) ? 9
										    : 0;

	snprintf(file->version, sizeof(file->version), minor ? "3.%u" : "3.8 or older", minor);
	return minor;
}

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	struct elf_symbol entry, state;

	/* A program that embeds it need not export it, but from 3.10 has this section. */
	if (!exports__find(exports, "PyEval_EvalFrameEx", &entry) &&
	    !elf_layout__section(binary__layout(exports->binary), ".PyRuntime"))
		return false;
	const bool has_entry = find_any_symbol(exports, "_PyEval_EvalFrameDefault", &entry) ||
			       exports__find(exports, "PyEval_EvalFrameEx", &entry);

	if (!has_entry)
		return true;
	const unsigned minor = find_version(exports, file);

	file->entry = (struct address_range){ entry.address, entry.address + entry.size };
	file->is_readable = find_any_symbol(exports, "_PyRuntime", &state) &&
			    python_layout__find((struct python_layout *)file->use.layout, minor,
						exports->binary, state.address);
	if (file->is_readable && !exports__find(exports, "Py_BytesMain", &state))
		file->is_own = has_python_prefix;
	return true;
}

static uint64_t member_of_code(const struct code_memory *memory, uint16_t offset, size_t size)
{
	return code_memory__number(memory, memory->object + offset, size);
}

static bool read_string(const struct python_layout *layout, const struct code_memory *memory,
			uint16_t member, struct buffer *out)
{
	const uint64_t string = member_of_code(memory, member, sizeof(uint64_t));
	const uint64_t length =
		code_memory__number(memory, string + layout->object_length, sizeof(uint64_t));
	const uint32_t state =
		code_memory__number(memory, string + layout->text_state, sizeof(uint32_t)) >>
		(layout->text_kind_shift % 32);
	const size_t width = state & PYTHON_KIND_MASK;

	return (state & PYTHON_COMPACT) && (width == 1 || width == 2 || width == 4) &&
	       length <= LONGEST_TEXT &&
	       code_memory__text(
		       memory,
		       string + (state & PYTHON_ASCII ? layout->ascii_bytes : layout->text_bytes),
		       length, width, out);
}

static uint32_t read_line(const struct python_layout *layout, const struct code_memory *memory,
			  int32_t position)
{
	const uint64_t table = member_of_code(memory, layout->code_lines, sizeof(uint64_t));
	uint64_t length;

	if (!code_memory__read(memory, table + layout->object_length, &length, sizeof(length)))
		return 0;
	const size_t size = MIN(length, LONGEST_LINE_TABLE - (size_t)layout->bytes_data);
	AUTO_FREE uint8_t *bytes = memory_new(size + 1, 1);

	/* The end of 3.9's table is no sign that it was cut. */
	if ((size < length && layout->minor_version == 9) ||
	    !code_memory__read(memory, table + layout->bytes_data, bytes, size))
		return 0;
	return python_line_at(cursor__over(bytes, size), layout->minor_version,
			      member_of_code(memory, layout->code_first_line, sizeof(uint32_t)),
			      position);
}

static bool name(const struct runtime_file *file, const struct code_memory *memory,
		 uint32_t position, struct named_frames *named)
{
	const struct python_layout *layout = (const struct python_layout *)file->use.layout;
	AUTO(buffer__free) struct buffer function = { 0 };
	AUTO(buffer__free) struct buffer source = { 0 };

	if (!read_string(layout, memory, layout->code_name, &function) || !function.size)
		return false;
	read_string(layout, memory, layout->code_file, &source);
	/* From 3.13, a frame with that for its file checks what a constructor has returned. */
	if (strcmp(buffer__string(&source), "__init__") != 0)
		named_frames__add(named, buffer__string(&function), buffer__string(&source),
				  read_line(layout, memory, (int32_t)position));
	return true;
}

const struct runtime python_runtime = {
	.language = "python",
	.title = "Python",
	.program = "python",
	.versions = "3.9 to 3.15",
	.recognize = recognize,
	.name = name,
};
