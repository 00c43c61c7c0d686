/* Perl: knowing its file, and naming its subs. */
#include "bpf/runtime/perl.h"

#include <stdio.h>

#include "binary/contents.h"
#include "runtime/perl/places.h"
#include "runtime/thread_locals.h"

enum {
	KEY_IS_UTF8 = 1
};

_Static_assert(sizeof(struct perl_layout) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS,
	       "BPF must be given all of it");

static const struct perl_offsets versions[] = {
#include "runtime/perl/offsets.inc"
};

static struct address_range range_of(const struct exports *exports, const char *name)
{
	struct elf_symbol symbol = { 0 };

	exports__find(exports, name, &symbol);
	return (struct address_range){ symbol.address, symbol.address + symbol.size };
}

static uint8_t byte_named(const struct exports *exports, const char *name)
{
	const uint64_t address = range_of(exports, name).start;
	uint8_t byte;

	return address && !binary__read_at_address(exports->binary, address, &byte, 1) ? byte : 0;
}

static bool find_interpreters(const struct exports *exports, struct perl_layout *layout)
{
	const uint64_t stack = range_of(exports, "PL_curstackinfo").start;
	struct elf_symbol own;

	if (stack) {
		layout->at.interpreter_stack = stack;
		layout->at.interpreter_statement = range_of(exports, "PL_curcop").start;
		return layout->at.interpreter_statement;
	}
	if (exports__find(exports, "PL_current_context", &own)) {
		layout->locals = thread_locals__of(exports);
		layout->own_interpreter = own.address;
	}
	layout->has_interpreters = true;
	layout->first_interpreter = range_of(exports, "PL_curinterp").start;
	return layout->first_interpreter;
}

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	static const char *const main_functions[PERL_MAIN_FUNCTIONS] = { "perl_parse", "perl_run",
									 "perl_destruct" };
	static const char *const callers[PERL_CALLERS] = { "Perl_call_sv", "Perl_eval_sv",
							   "Perl_amagic_call" };
	struct perl_layout *layout = (struct perl_layout *)file->use.layout;
	const struct address_range loop = range_of(exports, "Perl_runops_standard");

	if (!loop.start)
		return false;
	const unsigned major = byte_named(exports, "PL_revision");
	const unsigned minor = byte_named(exports, "PL_version");

	file->entry = loop;
	if (major)
		snprintf(file->version, sizeof(file->version), "%u.%u.%u", major, minor,
			 byte_named(exports, "PL_subversion"));
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (versions[i].version == major * 100 + minor)
			layout->at = versions[i];
	for (size_t i = 0; i < PERL_MAIN_FUNCTIONS; i++)
		layout->main_functions[i] = range_of(exports, main_functions[i]);
	for (size_t i = 0; i < PERL_CALLERS; i++)
		layout->callers[i] = range_of(exports, callers[i]);
	file->is_readable = layout->at.version && find_interpreters(exports, layout);
	return true;
}

static bool add_key(const struct code_memory *memory, struct sent_memory key, struct buffer *out)
{
	uint8_t flags;

	if (key.size <= PERL_KEY_OVERHEAD || key.size > MAX_CODE_PIECE ||
	    !code_memory__read(memory, key.address + key.size - 1, &flags, sizeof(flags)))
		return false;
	const struct sent_memory text = { key.address + PERL_KEY_TEXT,
					  key.size - PERL_KEY_OVERHEAD };

	return flags & KEY_IS_UTF8 ? code_memory__append(memory, text, out)
				   : code_memory__text(memory, text.address, text.size, 1, out);
}

static bool add_name(const struct code_memory *memory, const struct perl_note *note,
		     struct buffer *out)
{
	static const char *const not_subs[] = {
		[PERL_MAIN] = "(main)", [PERL_REQUIRE] = "(require)", [PERL_EVAL] = "(eval)"
	};

	if (note->kind < ARRAY_SIZE(not_subs)) {
		buffer__add_string(out, not_subs[note->kind]);
		return true;
	}
	if (note->kind == PERL_SUB) {
		if (!note->package
			     .size) /* It has been deleted, and this is Perl's word for that. */
			buffer__add_string(out, "__ANON__");
		else if (!add_key(memory, note->package, out))
			return false;
		buffer__add_string(out, "::");
	}
	return add_key(memory, note->name, out);
}

static bool name(UNUSED const struct runtime_file *file, const struct code_memory *memory,
		 uint32_t position, struct named_frames *named)
{
	AUTO(buffer__free) struct buffer function = { 0 };
	AUTO(buffer__free) struct buffer source = { 0 };
	struct perl_note note;

	if (!code_memory__read(memory, NOTE_ADDRESS, &note, sizeof(note)) ||
	    !add_name(memory, &note, &function) || !code_memory__append(memory, note.file, &source))
		return false;
	named_frames__add(named, buffer__string(&function), buffer__string(&source), position);
	return true;
}

const struct runtime perl_runtime = {
	.language = "perl",
	.title = "Perl",
	.program = "perl",
	.versions = "5.36 to 5.44",
	.recognize = recognize,
	.name = name,
	.place = perl_place_frames,
};
