#include "binary/aliases.h"

#include "base/memory.h"
#include "base/text.h"
#include "binary/contents.h"
#include "binary/demangle.h"

#define LONGEST_COMMENTS (64 * KIB)

bool linker_may_fold(struct binary *binary)
{
	const struct elf_layout *layout = binary__layout(binary);
	AUTO(buffer__free) struct buffer comments = { 0 };

	if (elf_layout__section(layout, ".note.gnu.gold-version"))
		return true;
	binary__read_section(binary, elf_layout__section(layout, ".comment"), LONGEST_COMMENTS,
			     &comments);
	const char *text = buffer__string(&comments);

	return memmem(text, comments.size, "LLD ", 4) || memmem(text, comments.size, "mold ", 5);
}

/* Older names of the C library's, which a symbol table may not tell from today's. */
static bool is_obsolete(const struct alias *alias)
{
	static const char *const names[] = { "bcmp",	"drem",	     "dremf",  "dreml",	 "gamma",
					     "gammaf",	"gammal",    "index",  "rindex", "strtoq",
					     "strtouq", "timelocal", "wcstoq", "wcstouq" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(alias->name, names[i]) == 0)
			return true;
	return alias->is_superseded;
}

static bool is_mangled(const struct alias *alias)
{
	return text_starts_with(alias->name, "_Z") || text_starts_with(alias->name, "_R") ||
	       text_starts_with(alias->name, "_D");
}

/* In C, weak, reserved and obsolete names are how libraries make aliases. Templates are weak too.
 */
static bool is_surely_alias(const struct alias *alias)
{
	return !is_mangled(alias) &&
	       (alias->is_weak || is_obsolete(alias) || text_starts_with(alias->name, "__") ||
		text_starts_with(alias->name, "_IO_"));
}

/* A linker makes hidden symbols local. Beside such aliases, a local name was probably weak. */
static void restore_weakness(struct alias *aliases, size_t count)
{
	bool has_alias = false;

	for (size_t i = 0; i < count; i++)
		has_alias |= is_surely_alias(&aliases[i]) && aliases[i].is_function;
	for (struct alias *alias = aliases; has_alias && alias < aliases + count; alias++) {
		alias->is_weak |= alias->is_local;
		alias->is_local = false;
	}
}

/* Lower is better: "malloc" before "__libc_malloc", and that before "__GI___libc_malloc". */
static uint64_t rank(const struct alias *alias)
{
	const char *name = alias->name;
	const bool is_internal = text_starts_with(name, "__GI_") || strstr(name, ".localalias");
	const uint64_t underscores = MIN(strspn(name, "_"), 3);

	return (uint64_t)is_internal << 36 | underscores << 34 |
	       (uint64_t)is_obsolete(alias) << 33 | (uint64_t)alias->is_local << 32 |
	       (uint32_t)strlen(name);
}

static int compare_aliases(const void *left, const void *right)
{
	const struct alias *a = left, *b = right;

	return COMPARE(rank(a), rank(b)) ?: strcmp(a->name, b->name);
}

/* Without what only tells a function's copies and a constructor's variants apart. */
static char *function_of(const struct alias *alias, enum name_style style)
{
	const char *name = alias->name;
	/* Dots are part of the name in Go, in OCaml, and in Rust's older mangling. */
	const char *suffix = strstr(name, ".localalias") ?: strstr(name, ".lto_priv.") ?: strstr(name, ".llvm.") ?: strstr(name, ".abi0");
	AUTO_FREE char *stem = suffix ? string_copy_n(name, suffix - name) : string_copy(name);

	return demangle(stem, style) ?: TAKE(stem);
}

static bool read_alike(const struct alias *a, const struct alias *b, enum name_style style)
{
	AUTO_FREE char *one = function_of(a, style), *other = function_of(b, style);

	return strcmp(one, other) == 0;
}

/* `a` ranks before `b`. */
static bool are_distinct(const struct alias *a, const struct alias *b, bool linker_folds)
{
	if (read_alike(a, b, NAME_FULL))
		return false;
	if (linker_folds || (is_mangled(a) && is_mangled(b)))
		return true;
	/* A compiler folds C only if one function is static. A library's private name for a public
	 * function is made from the public one. */
	return a->is_local || (b->is_local && !strstr(b->name, a->name));
}

char *aliases_choose(struct alias *aliases, size_t count, bool linker_folds, bool *is_folded)
{
	const struct alias *first = NULL, *other = NULL;
	bool has_more = false;

	restore_weakness(aliases, count);
	qsort(aliases, count, sizeof(*aliases), compare_aliases);
	for (const struct alias *alias = aliases; alias < aliases + count; alias++) {
		if (!alias->is_function || is_surely_alias(alias))
			continue;
		first = first ?: alias;
		if (alias == first || !are_distinct(first, alias, linker_folds))
			continue;
		has_more |= other && !read_alike(other, alias, NAME_FULL);
		if (!other || read_alike(aliases, other, NAME_SHORT))
			other = alias;
	}
	*is_folded = other;
	if (!other)
		return string_copy(aliases->name);
	return string_format("%s" FOLDED_WITH "%s%s]", aliases->name, other->name,
			     has_more ? " and others" : "");
}
