/* HotSpot: knowing its file, and the life of what is kept for each JVM. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "binary/contents.h"
#include "runtime/java/exits.h"
#include "runtime/java/frames.h"
#include "runtime/java/methods.h"

#define LARGEST_CONSTANTS (16 * MIB)
/* More is kept only for a while, as when a JVM is sampled fast. */
#define LASTING_BYTES MIB
#define SHORT_WHILE (10 * SECOND)

_Static_assert(sizeof(struct jvm_file) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS,
	       "it is kept as the runtime's layout");

/* It describes itself as "... VM (25.392-b08) for linux-amd64 JRE (1.8.0_392-b08), built on ...".
 */
static void find_version(struct binary *binary, struct runtime_file *file)
{
	static const char before[] = " JRE (";
	AUTO(buffer__free) struct buffer constants = { 0 };

	binary__read_section(binary, elf_layout__section(binary__layout(binary), ".rodata"),
			     LARGEST_CONSTANTS, &constants);
	const char *text = buffer__string(&constants);
	const char *found = memmem(text, constants.size, before, strlen(before));

	if (found)
		snprintf(file->version, sizeof(file->version), "%.*s",
			 (int)strspn(found + strlen(before), "0123456789."),
			 found + strlen(before));
}

static bool take_symbol(const char *name, const struct elf_symbol *symbol, void *closure)
{
	struct jvm_file *jvm = closure;

	if (strcmp(name, "_ZN14NMethodSweeper11_traversalsE") == 0)
		jvm->sweeps = symbol->address;
	else if (strcmp(name, "UseShenandoahGC") == 0)
		jvm->uses_shenandoah = symbol->address;
	else if (strcmp(name, "UseG1GC") == 0)
		jvm->has_symbols = true;
	return false;
}

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	struct jvm_file *jvm = (struct jvm_file *)file->use.layout;
	struct elf_symbol fields, types;

	if (!exports__find(exports, "gHotSpotVMStructs", &fields) ||
	    !exports__find(exports, "gHotSpotVMTypes", &types))
		return false;
	find_version(exports->binary, file);
	*jvm = (struct jvm_file){ .version = strtoul(file->version, NULL, 10),
				  .fields = fields.address,
				  .types = types.address };
	file->is_readable = jvm->version == 11 || jvm->version == 17 || jvm->version == 21 ||
			    jvm->version == 25;
	if (file->is_readable)
		visit_defined_symbols(exports->binary, take_symbol, jvm);
	return true;
}

static void *open_jvm(const struct runtime_file *file, const struct process_memory *memory,
		      uint64_t bias)
{
	struct jvm *jvm = NEW(struct jvm);

	jvm->memory = memory;
	jvm->bias = bias;
	memcpy(&jvm->file, file->use.layout, sizeof(jvm->file));
	return jvm;
}

static void drop_all(struct jvm *jvm)
{
	exits__drop(jvm);
	blobs__drop(jvm);
	methods__drop(jvm);
	jvm->earlier_scopes += jvm->scopes.count;
	table__free(&jvm->scope_numbers);
	vector_free(&jvm->scopes);
	string_pool__free(&jvm->strings);
	jvm->bytes = jvm->kept_since = 0;
}

static void close_jvm(void *state)
{
	struct jvm *jvm = state;

	drop_all(jvm);
	vector_free(&jvm->heaps);
	vector_free(&jvm->frameless);
	vector_free(&jvm->tails);
	free(jvm);
}

static void trim(void *state)
{
	struct jvm *jvm = state;

	if (jvm__is_full(jvm) ||
	    (jvm->bytes > LASTING_BYTES && jvm->time > jvm->kept_since + SHORT_WHILE))
		drop_all(jvm);
}

static bool watch(void *state, uint64_t addresses[WATCHED_COUNTS])
{
	const struct jvm *jvm = state;

	addresses[0] = jvm->collections_address;
	addresses[1] = jvm->file.sweeps ? jvm->file.sweeps + jvm->bias : 0;
	return jvm->collections_address;
}

static bool name(void *state, const struct stepped_code *code, struct named_frames *named)
{
	const struct jvm *jvm = state;

	for (uint64_t number = code->id ? code->id - jvm->earlier_scopes : 0; number;) {
		const struct scope *scope = &jvm->scopes.items[number - 1];

		named_frames__add(named, string_pool__get(&jvm->strings, scope->name),
				  string_pool__get(&jvm->strings, scope->file), scope->line);
		number = scope->caller;
	}
	return code->id;
}

const struct runtime java_runtime = {
	.language = "java",
	.title = "Java",
	.program = "java",
	.versions = "11, 17, 21 and 25",
	.recognize = recognize,
	.stepping = &(const struct runtime_stepping){ .open = open_jvm,
						      .close = close_jvm,
						      .step = jvm__step,
						      .name = name,
						      .trim = trim,
						      .watch = watch },
};
