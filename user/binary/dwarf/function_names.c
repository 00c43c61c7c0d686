#include "binary/dwarf/function_names.h"

#include <dwarf.h>

#include "base/text.h"
#include "binary/ada_names.h"
#include "binary/demangle.h"
#include "binary/dwarf/outline.h"

#define LONGEST_PATH (64 * KIB)
#define MOST_OUTLINE_BYTES (8 * MIB)
enum {
	/* An inlined copy leads to its abstract function, and that to its declaration. */
	MOST_ORIGINS = 8,
	MOST_ENCLOSING_SCOPES = 32,
};

enum language {
	OTHER_LANGUAGE,
	CXX,
	FORTRAN,
	ADA,
};

/* What an entry and its origins say together. */
struct declaration {
	const struct unit *unit; /* Of the last of them, which stands in its true scope. */
	uint64_t offset;
	uint32_t tag;
	char *name, *linkage_name;
	bool is_external;
};

static enum language language_of(const struct unit *unit)
{
	/* The numbers are of versions that were registered after DWARF 5. */
	switch (unit->root.values[AT_LANGUAGE].number) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case 0x2a:
	case 0x2b:
	case 0x3a:
		return CXX;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
	case 0x2d:
		return FORTRAN;
	case DW_LANG_Ada83:
	case DW_LANG_Ada95:
	case 0x2e:
	case 0x2f:
		return ADA;
	default:
		return OTHER_LANGUAGE;
	}
}

static void declaration__free(struct declaration *declaration)
{
	free(declaration->name);
	free(declaration->linkage_name);
}

static char *copy_of(const struct unit *unit, struct value value)
{
	const char *text = unit__string(unit, value);

	return text ? string_copy(text) : NULL;
}

static struct declaration declaration_at(const struct unit *unit, uint64_t offset)
{
	struct declaration found = { 0 };
	struct entry entry;
	const struct value *values = entry.values;

	if (!unit__entry_at(unit, offset, &entry))
		return found;
	for (unsigned i = 0; unit && i < MOST_ORIGINS; i++) {
		found.unit = unit;
		found.offset = entry.offset;
		found.tag = entry.tag;
		found.name = found.name ?: copy_of(unit, values[AT_NAME]);
		found.linkage_name = found.linkage_name ?: copy_of(unit, values[AT_LINKAGE_NAME]);
		found.is_external |= values[AT_EXTERNAL].form != 0;
		if (found.linkage_name && text_starts_with(found.linkage_name, "_Z"))
			break;
		unit = unit__follow(unit, values[AT_ORIGIN], &entry);
	}
	return found;
}

/* A closure's members are "<lambda>", "~<lambda>" and a call operator that nobody declared. */
static bool is_closure(const struct unit *unit, const struct outline *outline, uint32_t type)
{
	const uint32_t first = outline__next_child(outline, type, type);
	const struct outline_node *member = &outline->nodes.items[first];
	struct entry entry;
	const char *name = first && unit__entry_at(unit, member->offset, &entry)
				   ? unit__string(unit, entry.values[AT_NAME])
				   : NULL;

	return name && (text_starts_with(name + (*name == '~'), "<lambda") ||
			(text_starts_with(name, "operator()") && entry.values[AT_ARTIFICIAL].form));
}

/* The closures of a scope are numbered in the order of the source, and so are its other types. */
static void add_unnamed_type(struct buffer *out, const struct unit *unit,
			     const struct outline *outline, uint32_t index)
{
	const struct outline_node *nodes = outline->nodes.items, *own = &nodes[index];
	const bool closure = is_closure(unit, outline, index);
	unsigned number = 1;

	for (uint32_t i = own->parent; !deadline__passed(unit->file->deadline) &&
				       (i = outline__next_child(outline, own->parent, i));) {
		const int order = COMPARE(nodes[i].line, own->line)
					  ?: COMPARE(nodes[i].column, own->column) ?: COMPARE(i, index);

		if (order < 0 && !nodes[i].has_name && nodes[i].tag != DW_TAG_subprogram &&
		    nodes[i].tag != DW_TAG_namespace)
			number += is_closure(unit, outline, i) == closure;
	}
	buffer__format(out, "{%s#%u}", closure ? "lambda" : "unnamed type", number);
}

/* A function that is external and has no linkage name is `extern "C"`, and has no scope. */
static bool has_own_symbol(const struct declaration *declaration)
{
	return declaration->tag == DW_TAG_subprogram &&
	       (declaration->linkage_name || declaration->is_external);
}

static void add_path(struct buffer *out, const struct declaration *own, enum language language,
		     unsigned depth)
{
	if (language == CXX && has_own_symbol(own)) {
		AUTO_FREE char *name = demangle(own->linkage_name ?: "", NAME_SHORT);

		buffer__add_string(out, name ?: own->name ?: "");
		return;
	}
	const struct outline *outline = outline__of(own->unit);
	const uint32_t index = outline__find(outline, own->offset);
	const uint32_t parent = outline->nodes.items[index].parent;

	if (parent && depth < MOST_ENCLOSING_SCOPES) {
		AUTO(declaration__free)
		struct declaration outer =
			declaration_at(own->unit, outline->nodes.items[parent].offset);

		if (outer.unit) {
			add_path(out, &outer, language, depth + 1);
			buffer__add_string(out, "::");
		}
	}
	if (own->name)
		buffer__add_string(out, own->name);
	else if (own->tag == DW_TAG_namespace)
		buffer__add_string(out, "(anonymous namespace)");
	else if (own->linkage_name && strspn(own->linkage_name, "0123456789")) /* A typedef's. */
		buffer__add_string(out,
				   own->linkage_name + strspn(own->linkage_name, "0123456789"));
	else if (index)
		add_unnamed_type(out, own->unit, outline, index);
}

static char *path_of(struct declaration *function, enum language language)
{
	AUTO(buffer__free) struct buffer path = { 0 };

	add_path(&path, function, language, 0);
	return path.size < LONGEST_PATH ? string_copy(buffer__string(&path)) : TAKE(function->name);
}

struct function_name function_name_at(const struct unit *unit, uint64_t offset)
{
	dwarf_file__trim_outlines(unit->file, MOST_OUTLINE_BYTES);
	dwarf_file__trim_outlines(unit->file->supplement, MOST_OUTLINE_BYTES);
	AUTO(declaration__free) struct declaration function = declaration_at(unit, offset);
	/* After link-time optimization only the origin's unit knows, and in dwz's file none does.
	 */
	const enum language language = language_of(
		function.unit && function.unit->root.values[AT_LANGUAGE].form ? function.unit
									      : unit);
	char *decoded = function.name && language == ADA ? ada_name(function.name) : NULL;

	if (decoded)
		return (struct function_name){ decoded, true };
	/* The name of an OpenMP region is made from its function's symbol. */
	if (function.name && !strstr(function.name, "._omp_fn.") &&
	    (language == FORTRAN || (language == CXX && !has_own_symbol(&function))))
		return (struct function_name){ path_of(&function, language), language == FORTRAN };
	return (struct function_name){ TAKE(function.linkage_name) ?: TAKE(function.name), false };
}
