#include <ctype.h>
#include <libiberty/demangle.h>

#undef ARRAY_SIZE /* libiberty has its own. */
#include "base/memory.h"
#include "base/text.h"
#include "binary/ada_names.h"
#include "binary/section_reader.h"

#define MAIN_PREFIX "_ada_"
#define MOST_SEARCHED (64 * MIB)
enum {
	MOST_ROOTS = 1 << 14
};

char *ada_name(const char *symbol)
{
	/* libiberty allows too little room for stream attributes, which "S" begins. */
	if (strchr(symbol, 'S'))
		return NULL;
	AUTO_FREE char *whole = string_copy_n(symbol, strcspn(symbol, "."));
	AUTO_FREE char *name = ada_demangle(whole, 0);

	return *name && *name != '<' ? TAKE(name) : NULL;
}

/* The outermost unit, in the first `length` bytes of a symbol. */
static uint64_t root_of(const char *symbol, size_t length)
{
	const char *end = memmem(symbol, length, "__", 2);

	return hash_bytes(symbol, end ? (size_t)(end - symbol) : length);
}

static void add_root(struct ada_units *units, const char *symbol, size_t length)
{
	if (units->roots.count < MOST_ROOTS)
		table__put(&units->roots, root_of(symbol, length), 0, 1);
}

/* A main procedure has a prefix, and a package has a counter of its elaborations, "pkg_E". */
static void read_roots(struct ada_units *units, struct section_reader *names)
{
	static const char *const runtime[] = { "ada", "gnat", "interfaces", "system" };
	bool has_runtime = false;
	const char *name;

	for (uint64_t at = 0; at < MOST_SEARCHED && (name = section_reader__string(names, at));) {
		const size_t length = strlen(name);

		has_runtime |= text_starts_with(name, "__gnat_");
		if (text_starts_with(name, MAIN_PREFIX))
			add_root(units, name + strlen(MAIN_PREFIX), length - strlen(MAIN_PREFIX));
		else if (length > 2 && strcmp(name + length - 2, "_E") == 0)
			add_root(units, name, length - 2);
		at += length + 1;
	}
	if (!has_runtime)
		table__free(&units->roots);
	for (size_t i = 0; has_runtime && i < ARRAY_SIZE(runtime); i++)
		add_root(units, runtime[i], strlen(runtime[i]));
}

bool ada_units__have(struct ada_units *units, struct binary *binary,
		     const struct elf_section *names, const char *symbol)
{
	if (text_starts_with(symbol, MAIN_PREFIX))
		symbol += strlen(MAIN_PREFIX);
	else if (!islower((unsigned char)*symbol) || !strstr(symbol, "__"))
		return false;
	if (!units->is_read) {
		struct section_reader *reader = section_reader__new(binary, names);

		read_roots(units, reader);
		section_reader__free(reader);
		units->is_read = true;
	}
	return table__get(&units->roots, root_of(symbol, strlen(symbol)), 0);
}

void ada_units__free(struct ada_units *units)
{
	table__free(&units->roots);
}
