/* PHP: knowing its file, and naming its functions. */
#include "bpf/runtime/php.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "runtime/runtime.h"

_Static_assert(sizeof(struct php_layout) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS,
	       "BPF must be given all of it");

enum {
	LARGEST_PLAIN_LOOP = 4096
};

static const struct php_layout layouts[] = {
#include "runtime/php/offsets.inc"
};

static const struct php_layout *layout_of(const char *version)
{
	char *rest;
	const unsigned long major = strtoul(version, &rest, 10);
	const unsigned long minor = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;

	/* Structures change until a series' first release. Distributions add "-1ubuntu2". */
	if (text_starts_with(rest, ".0") &&
	    (isalpha((unsigned char)rest[2]) || strstr(rest, "dev")))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].version / 100 == major && layouts[i].version % 100 == minor)
			return &layouts[i];
	return NULL;
}

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	struct php_layout *layout = (struct php_layout *)file->use.layout;
	struct elf_symbol entry, globals;

	if (!exports__find(exports, "execute_ex", &entry) ||
	    !exports__find(exports, "zend_execute", &globals))
		return false;
	file->entry = (struct address_range){ entry.address, entry.address + entry.size };
	/* Opcache's compiled code shares the interpreter's frame, if gcc has made that one
	 * function. */
	if (entry.size > LARGEST_PLAIN_LOOP &&
	    binary__architecture(exports->binary) == ARCHITECTURE_X86_64)
		file->host = entry.address + entry.size / 2;
	find_text_after(exports->binary, ".rodata", "X-Powered-By: PHP/", file->version,
			sizeof(file->version));
	const struct php_layout *known = layout_of(file->version);

	if (!exports__find(exports, "executor_globals", &globals)) {
		const size_t length = strlen(file->version);

		snprintf(file->version + length, sizeof(file->version) - length, " (thread-safe)");
	} else if (known) {
		*layout = *known;
		layout->globals = globals.address;
		file->is_readable = true;
	}
	return true;
}

/* It ends at a zero, after which the name of an anonymous class goes on with a serial number. */
static bool read_string(const struct php_layout *layout, const struct code_memory *memory,
			enum php_string which, char text[PHP_LONGEST_STRING])
{
	const uint64_t string = php_string_place(which);
	uint64_t length;

	if (!code_memory__read(memory, string + layout->string_length, &length, sizeof(length)) ||
	    length >= PHP_LONGEST_STRING)
		return false;
	text[length] = 0;
	return code_memory__read(memory, string + layout->string_text, text, length);
}

static bool name(const struct runtime_file *file, const struct code_memory *memory, uint32_t line,
		 struct named_frames *named)
{
	const struct php_layout *layout = (const struct php_layout *)file->use.layout;
	char function[PHP_LONGEST_STRING], class[PHP_LONGEST_STRING], source[PHP_LONGEST_STRING];

	if (!read_string(layout, memory, PHP_NAME, function) ||
	    !read_string(layout, memory, PHP_CLASS, class) ||
	    !read_string(layout, memory, PHP_FILE, source))
		return false;
	/* A file's top level has no name, and the class of the method that included it. */
	AUTO_FREE char *whole =
		*function && *class ? string_format("%s::%s", class, function) : NULL;

	named_frames__add(named, whole ?: *function ? function : "{main}", source, line);
	return true;
}

const struct runtime php_runtime = {
	.language = "php",
	.title = "PHP",
	.program = "php",
	.versions = "8.0 to 8.5",
	.recognize = recognize,
	.name = name,
};
