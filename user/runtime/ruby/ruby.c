/* Ruby: knowing its file, and naming its methods as its own backtraces do from 3.4 on. */
#include "bpf/runtime/ruby.h"

#include <ctype.h>
#include <stdio.h>

#include "binary/contents.h"
#include "runtime/ruby/lines.h"
#include "runtime/ruby/symbols.h"
#include "runtime/ruby/yjit.h"
#include "runtime/thread_locals.h"

enum {
	MOST_LOCAL_WORDS = 512,
	ARM64_LARGER_LOCKS = 2 * 8, /* Two of the C library's come before the shapes. */
};

_Static_assert(sizeof(struct ruby_layout) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS,
	       "BPF must be given all of it");

static const struct ruby_offsets versions[] = {
#include "runtime/ruby/offsets.inc"
};

static bool read_constant(const struct exports *exports, const char *name, void *bytes, size_t size)
{
	struct elf_symbol symbol;

	return exports__find(exports, name, &symbol) &&
	       !binary__read_at_address(exports->binary, symbol.address, bytes,
					MIN(size, symbol.size));
}

/* NULL for one that cannot be read. */
static const struct ruby_offsets *find_version(const struct exports *exports,
					       struct runtime_file *file)
{
	char text[12] = "";
	int32_t patch_level = 0;

	read_constant(exports, "ruby_version", text, sizeof(text) - 1);
	read_constant(exports, "ruby_patchlevel", &patch_level, sizeof(patch_level));
	text[strspn(text, "0123456789.")] = '\0';
	char *dot;
	const unsigned long major = strtoul(text, &dot, 10);
	const unsigned long minor = *dot ? strtoul(dot + 1, NULL, 10) : 0;
	/* 3.4.0 was released with a pre-release's patch level. */
	const bool is_final = patch_level >= 0 || strcmp(text, "3.4.0") == 0;

	snprintf(file->version, sizeof(file->version), "%s%s", text,
		 is_final ? "" : " (a pre-release)");
	for (size_t i = 0; is_final && i < ARRAY_SIZE(versions); i++)
		if (versions[i].version == major * 100 + minor)
			return &versions[i];
	return NULL;
}

static void find_context(const struct exports *exports, struct ruby_layout *layout)
{
	struct elf_symbol symbol;

	layout->locals = thread_locals__of(exports);
	layout->local_words = MIN(layout->locals.size / sizeof(uint64_t), MOST_LOCAL_WORDS);
	if (find_any_symbol(exports, "ruby_current_ec", &symbol) && symbol.type == STT_TLS) {
		layout->first_local = symbol.address;
		layout->local_words = 1;
	}
}

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	const struct elf_layout *elf = binary__layout(exports->binary);
	struct ruby_layout *layout = (struct ruby_layout *)file->use.layout;
	struct elf_symbol start;

	if (!exports__find(exports, "ruby_run_node", &start))
		return false;
	const struct ruby_offsets *offsets = find_version(exports, file);
	const struct elf_section *text = elf_layout__section(elf, ".text");
	const struct address_range entry = ruby_find_interpreter(exports);

	file->entry = entry.end ? entry : (struct address_range){ start.address, start.address };
	if (!offsets || !entry.end || !text)
		return true;
	layout->at = *offsets;
	if (offsets->vm_shapes && elf->machine == EM_AARCH64)
		layout->at.vm_shapes += ARM64_LARGER_LOCKS;
	layout->text = (struct address_range){ text->address, text->address + text->size };
	layout->id_table = ruby_find_id_table(exports, offsets->first_free_serial);
	find_context(exports, layout);
	file->is_readable = layout->locals.model;
	return true;
}

/* An anonymous class has no name, or one with an address in it. */
static bool is_constant(const char *name)
{
	return isupper((unsigned char)*name) || !isascii(*name);
}

static bool name(const struct runtime_file *file, const struct code_memory *memory,
		 uint32_t position, struct named_frames *named)
{
	const struct ruby_layout *layout = (const struct ruby_layout *)file->use.layout;
	AUTO(buffer__free) struct buffer owner = { 0 };
	AUTO(buffer__free) struct buffer label = { 0 };
	AUTO(buffer__free) struct buffer base = { 0 };
	AUTO(buffer__free) struct buffer path = { 0 };
	struct ruby_note note;

	if (!code_memory__read(memory, NOTE_ADDRESS, &note, sizeof(note)) ||
	    !code_memory__append(memory, note.owner, &owner) ||
	    !code_memory__append(memory, note.label, &label) ||
	    !code_memory__append(memory, note.base_label, &base) ||
	    !code_memory__append(memory, note.path, &path) || !label.size)
		return false;
	/* A label is the method's name, after words such as "block in". */
	const char *plain = buffer__string(&label);
	const char *method = buffer__string(&base);
	const int words = (int)strlen(plain) - (int)strlen(method);
	AUTO_FREE char *full =
		is_constant(buffer__string(&owner)) && words >= 0 &&
				strcmp(plain + words, method) == 0
			? string_format("%.*s%s%c%s", words, plain, buffer__string(&owner),
					note.is_singleton ? '.' : '#', method)
			: NULL;

	named_frames__add(named, full ?: plain, buffer__string(&path),
			  ruby_line_at(memory, &note, layout->at.line_bytes, position));
	return true;
}

const struct runtime ruby_runtime = {
	.language = "ruby",
	.title = "Ruby",
	.program = "ruby",
	.versions = "3.1 to 4.0",
	.recognize = recognize,
	.name = name,
	.stepping = &yjit_stepping,
};
