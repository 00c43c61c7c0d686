#include "binary/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has its own. */
#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/manglings.h"

enum {
	/* libiberty parses on the stack, in space that follows the symbol's length. */
	LONGEST_SYMBOL = 4096,
	/* Back references let a short symbol stand for a name of any length. */
	LONGEST_NAME = 256 * 1024,
};

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *closure);

struct output {
	struct buffer *text;
	jmp_buf too_long;
};

static void add_output(const char *text, size_t size, void *closure)
{
	struct output *output = closure;

	/* The demanglers cannot be told to stop, and keep their state on the stack. */
	if (output->text->size + size > LONGEST_NAME)
		longjmp(output->too_long, 1);
	buffer__add(output->text, text, size);
}

static bool run(demangler *function, const char *symbol, int options, struct buffer *text)
{
	struct output output = { .text = text };

	text->size = 0;
	if (setjmp(output.too_long))
		return false;
	return function(symbol, options, add_output, &output) != 0;
}

/* Counts the tree's nodes against `budget`, a shared one as often as it is used. */
static bool fits(const struct demangle_component *node, int *budget)
{
	if (!node)
		return true;
	if (--*budget < 0)
		return false;
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return true;
	case DEMANGLE_COMPONENT_CTOR:
		return fits(node->u.s_ctor.name, budget);
	case DEMANGLE_COMPONENT_DTOR:
		return fits(node->u.s_dtor.name, budget);
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		return fits(node->u.s_unary_num.sub, budget);
	default:
		return fits(node->u.s_binary.left, budget) && fits(node->u.s_binary.right, budget);
	}
}

/* libiberty searches for a parameter pack without printing, so the limit on output misses it. */
static bool has_costly_pack(const char *symbol, int options)
{
	if (!strstr(symbol, "Dp") && !strstr(symbol, "sp") && !strstr(symbol, "sZ"))
		return false;
	AUTO_FREE void *nodes = NULL;
	int budget = LONGEST_NAME / 4;

	return !fits(cplus_demangle_v3_components(symbol, options, &nodes), &budget);
}

/*
 * libiberty counts through the lifetimes of a Rust binder, `for<'a, 'b>`, even where it prints
 * nothing, and they may be 2^64. A binder is "G", a number and "_", after an "F" or a "D". So may a
 * part of a name or a hash be, but only a binder stops parsing when its "G" is changed.
 */
static bool has_costly_binder(const char *symbol, struct buffer *scratch)
{
	AUTO_FREE char *probe = string_copy(symbol);

	for (char *at = probe + 1; (at = strchr(at, 'G')); at++)
		if ((at[-1] == 'F' || at[-1] == 'D') && isalnum((unsigned char)at[1]) &&
		    isalnum((unsigned char)at[2]))
			*at = 'H';
	return strcmp(probe, symbol) != 0 && !run(rust_demangle_callback, probe, 0, scratch);
}

static bool is_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* The length of a C++ operator's name at `at`, if its signs would pass for brackets. */
static size_t operator_length(const char *name, const char *at)
{
	static const char *const signs[] = { "()", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "<=",  ">=",	 "->",	"<",   ">" };
	const size_t length = strlen("operator");

	if (!text_starts_with(at, "operator") || (at > name && is_word(at[-1])))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (text_starts_with(at + length, signs[i]))
			return length + strlen(signs[i]);
	return 0;
}

/* Just past the bracket that closes the one at `at`; NULL if none does. */
static const char *skip_brackets(const char *name, const char *at)
{
	int round = 0, angle = 0;

	for (; *at; at++) {
		const size_t operator_name = operator_length(name, at);

		if (operator_name)
			at += operator_name - 1;
		else if (text_starts_with(at, "->"))
			at++;
		else if (*at == '(' || *at == ')')
			round += *at == '(' ? 1 : -1;
		else if (!round && (*at == '<' || *at == '>'))
			angle += *at == '<' ? 1 : -1;
		if (!round && !angle)
			return at + 1;
	}
	return NULL;
}

/* How far into `at` the bracket is that opens a part which the short style omits; -1 if none does.
 */
static int cxx_detail_bracket(const char *at)
{
	if (text_starts_with(at, " <"))
		return 1;
	return *at == '<' || (*at == '(' && !text_starts_with(at, "(anonymous namespace)")) ? 0
											    : -1;
}

/* The same for Rust, where "<T as Trait>" and "<impl Trait for T>" are part of the path. */
static int rust_detail_bracket(const char *name, const char *at)
{
	if (text_starts_with(at, "::<") && !text_starts_with(at, "::<impl "))
		return 2;
	return *at == '<' && at > name && is_word(at[-1]) ? 0 : -1;
}

/* Just past what the short style omits at `at`, which may be nothing; NULL if that has no end. */
static const char *skip_detail(const char *name, const char *at, bool rust)
{
	const int bracket = rust ? rust_detail_bracket(name, at) : cxx_detail_bracket(at);

	if (bracket >= 0)
		return skip_brackets(name, at + bracket);
	if (!rust && text_starts_with(at, "[abi:"))
		return strchr(at, ']') ? strchr(at, ']') + 1 : NULL;
	return !rust && text_starts_with(at, " const::") ? at + strlen(" const") : at;
}

static void add_short(struct buffer *out, const char *name, bool rust)
{
	for (const char *at = name; *at;) {
		const char *past = skip_detail(name, at, rust);
		const size_t kept = past == at ? MAX(operator_length(name, at), 1) : 0;

		/* Looking for an end again from each later bracket would be quadratic. */
		if (!past) {
			buffer__add_string(out, at);
			return;
		}
		buffer__add(out, at, kept);
		at = past + kept;
	}
}

/* Just past a namespace, type or function without its template arguments; NULL if there is none. */
static const char *skip_scope(const char *name, const char *at)
{
	const char *end = at + (*at == '~');

	if (text_starts_with(at, "(anonymous namespace)"))
		return strchr(at, ')') + 1;
	if (*at == '{')
		return strchr(at, '}') ? strchr(at, '}') + 1 : NULL;
	if (operator_length(name, at))
		return at + operator_length(name, at);
	while (is_word(*end))
		end++;
	if (end - at == strlen("operator") && text_starts_with(at, "operator"))
		end += strcspn(end, "<:");
	return end > at ? end : NULL;
}

/* DWARF names a template that has no linkage name like "ns::sort<int>". */
static char *shorten_plain_template(const char *symbol)
{
	AUTO(buffer__free) struct buffer name = { 0 };
	const char *at = symbol;

	for (const char *end; (end = skip_scope(symbol, at)); at += strlen("::")) {
		const char *bracket = end + (*end == ' ');

		buffer__add(&name, at, end - at);
		at = *bracket == '<' ? skip_brackets(symbol, bracket) : end;
		if (!at || !text_starts_with(at, "::"))
			return at && !*at && name.size < strlen(symbol)
				       ? string_copy(buffer__string(&name))
				       : NULL;
		buffer__add_string(&name, "::");
	}
	return NULL;
}

static bool demangle_cxx_or_rust(const char *symbol, enum name_style style, struct buffer *out)
{
	if (!text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_R"))
		return false;
	AUTO(buffer__free) struct buffer name = { 0 };
	const bool full = style == NAME_FULL;
	const int options = DMGL_NO_RECURSE_LIMIT | DMGL_ANSI | (full ? DMGL_PARAMS : 0);
	/* In Rust's older mangling, only the hash tells a generic function's copies apart. */
	const int hash = full && text_starts_with(symbol, "_Z") ? DMGL_VERBOSE : 0;

	if (text_starts_with(symbol, "_R") && has_costly_binder(symbol, &name))
		return false;
	/* That mangling is also valid C++, so it is tried first. */
	const bool rust = run(rust_demangle_callback, symbol, hash, &name);

	if (!rust && (has_costly_pack(symbol, options) ||
		      !run(cplus_demangle_v3_callback, symbol, options, &name)))
		return false;
	if (full)
		buffer__add(out, name.bytes, name.size);
	else
		add_short(out, buffer__string(&name), rust);
	return true;
}

static char *demangle_one(const char *symbol, enum name_style style)
{
	static mangling *const manglings[] = { demangle_cxx_or_rust, demangle_d,
					       demangle_fortran,     demangle_ocaml,
					       demangle_pascal,	     demangle_haskell };
	const char *suffix = strchrnul(symbol, '@');
	AUTO_FREE char *mangled = string_copy_n(symbol, suffix - symbol);
	AUTO(buffer__free) struct buffer name = { 0 };

	for (size_t i = 0; suffix - symbol <= LONGEST_SYMBOL && i < ARRAY_SIZE(manglings); i++) {
		name.size = 0;
		if (manglings[i](mangled, style, &name))
			return string_format("%s%s", buffer__string(&name), suffix);
	}
	return style == NAME_SHORT ? shorten_plain_template(symbol) : NULL;
}

static char *demangle_part(const char *start, const char *end, enum name_style style)
{
	AUTO_FREE char *symbol = string_copy_n(start, end - start);

	return demangle_one(symbol, style) ?: TAKE(symbol);
}

char *demangle(const char *symbol, enum name_style style)
{
	const char *mark = strstr(symbol, FOLDED_WITH);

	if (!mark)
		return demangle_one(symbol, style);
	const char *second = mark + strlen(FOLDED_WITH), *rest = second + strcspn(second, " ]");
	AUTO_FREE char *one = demangle_part(symbol, mark, style);
	AUTO_FREE char *other = demangle_part(second, rest, style);

	return strcmp(one, other) == 0 ? TAKE(one)
				       : string_format("%s" FOLDED_WITH "%s%s", one, other, rest);
}
