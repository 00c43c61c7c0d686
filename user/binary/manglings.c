/* The manglings that only join and escape the parts of a name. */
#include "binary/manglings.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER_CASE_WORD "abcdefghijklmnopqrstuvwxyz_" DIGITS

/* gfortran's "__module_MOD_name", or "__module.submodule_MOD_name". */
static bool demangle_gfortran(const char *symbol, struct buffer *out)
{
	const char *module = symbol + strlen("__");
	const char *mark = module + strspn(module, LOWER_CASE_WORD ".");

	if (!islower((unsigned char)*module) || !text_starts_with(mark - 1, "_MOD_"))
		return false;
	const char *name = mark + strlen("MOD_");
	/* What the compiler makes for a type has the type's name, with a capital. */
	const int length = (int)(text_starts_with(name, "__") ? strcspn(name, ".")
							      : strspn(name, LOWER_CASE_WORD));

	buffer__format(out, "%.*s::%.*s", (int)(mark - 1 - module), module, length, name);
	return length && (!name[length] || name[length] == '.');
}

/* Flang's "_QMmodulePname": a capital tells the kind of each part, and the last is a procedure. */
static bool demangle_flang(const char *symbol, struct buffer *out)
{
	for (const char *at = symbol + strlen("_Q"); *at && strchr("MSFP", *at);) {
		const char kind = *at++;
		const int length = (int)strspn(at, LOWER_CASE_WORD);

		if (length)
			buffer__format(out, "%s%.*s", out->size ? "::" : "", length, at);
		at += length;
		if (kind == 'P')
			return islower((unsigned char)at[-length]) && (!*at || *at == '.');
	}
	return false;
}

bool demangle_fortran(const char *symbol, UNUSED enum name_style style, struct buffer *out)
{
	if (strcmp(symbol, "MAIN__") == 0 || strcmp(symbol, "_QQmain") == 0) {
		buffer__add_string(out, "Fortran main");
		return true;
	}
	if (text_starts_with(symbol, "_Q"))
		return demangle_flang(symbol, out);
	return text_starts_with(symbol, "__") && demangle_gfortran(symbol, out);
}

/* "$2b" is "+". */
static void add_ocaml_name(struct buffer *out, const char *name, const char *end)
{
	const bool is_operator = *name == '$';

	buffer__add_string(out, is_operator ? "(" : "");
	for (const char *at = name; at < end; at++) {
		char character = *at;

		if (*at == '$' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			character = (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16) ?: '?';
			at += 2;
		}
		buffer__add(out, &character, 1);
	}
	buffer__add_string(out, is_operator ? ")" : "");
}

/* "camlStdlib__List__map_123", where OCaml 5.1 and later have a dot before the function. */
bool demangle_ocaml(const char *symbol, enum name_style style, struct buffer *out)
{
	if (!text_starts_with(symbol, "caml") || !isupper((unsigned char)symbol[strlen("caml")]))
		return false;
	const char *at = symbol + strlen("caml");

	/* Dune puts a program's modules in "Dune__exe". */
	if (text_starts_with(at, "Dune__exe__"))
		at += strlen("Dune__exe__");
	while (isupper((unsigned char)*at)) {
		const char *end = at;

		while (*end && *end != '.' && !text_starts_with(end, "__"))
			end++;
		if (!*end) /* A functor. */
			break;
		buffer__format(out, "%.*s.", (int)(end - at), at);
		at = end + (*end == '.' ? 1 : 2);
	}
	if (!out->size)
		return false;
	const char *stamp = strrchr(at, '_'), *end = at + strlen(at);
	const bool has_stamp =
		stamp && stamp > at && stamp[1] && !stamp[1 + strspn(stamp + 1, DIGITS)];
	/* Only their stamps tell anonymous functions apart. */
	const bool hides_stamp = has_stamp && style == NAME_SHORT &&
				 !(stamp == at + strlen("fun") && text_starts_with(at, "fun"));

	add_ocaml_name(out, at, has_stamp ? stamp : end);
	if (has_stamp && !hides_stamp)
		buffer__add_string(out, stamp);
	return has_stamp || strcmp(at, "entry") == 0 || strcmp(at, "code_begin") == 0 ||
	       strcmp(at, "code_end") == 0;
}

/* Free Pascal's "UNIT_$$_NAME$TYPES" and "UNIT$_$CLASS_$__$$_NAME$TYPES"; "P$" marks a program. */
bool demangle_pascal(const char *symbol, UNUSED enum name_style style, struct buffer *out)
{
	const char *unit = symbol + (text_starts_with(symbol, "P$") ? 2 : 0);
	const char *mark = strstr(unit, "_$$_");

	if (!mark || !isupper((unsigned char)*unit))
		return false;
	const char *unit_end = MIN(strchr(unit, '$'), mark), *name = mark + strlen("_$$_");

	buffer__add(out, unit, unit_end - unit);
	if (unit_end < mark && !text_starts_with(unit_end, "$_$"))
		return false;
	/* Each class ends with "_$_"; what follows them is the routine around a nested one. */
	for (const char *at = unit_end + strlen("$_$"); unit_end < mark && at < mark;) {
		const char *end = MIN(strstr(at, "_$_") ?: mark, mark);

		buffer__format(out, ".%.*s", (int)(MIN(strchr(at, '$'), end) - at), at);
		at = end + strlen("_$_");
	}
	buffer__format(out, ".%.*s", (int)strcspn(name, "$"), name);
	return *name && *name != '$';
}

/* GHC writes each sign as "z" or "Z" and a letter. */
static bool add_z_decoded(struct buffer *out, const char *at, const char *end)
{
	static const char codes[] = "zzZZzazbzczdzezgzhzizlzmznzpzqzrzsztzuzvZLZRZMZNZC";
	static const char signs[] = "zZ&|^$=>#.<-!+'\\/*_%()[]:";

	for (; at < end; at++) {
		size_t i = 0;

		if (*at != 'z' && *at != 'Z') {
			buffer__add(out, at, 1);
			continue;
		}
		while (signs[i] && strncmp(at, codes + 2 * i, 2) != 0)
			i++;
		if (!signs[i])
			return false;
		buffer__add(out, &signs[i], 1);
		at++;
	}
	return true;
}

/* "base_GHCziList_length_info". Only a module with a dot, "zi", tells it from a C name. */
bool demangle_haskell(const char *symbol, UNUSED enum name_style style, struct buffer *out)
{
	const char *module = isupper((unsigned char)*symbol) ? symbol : strchrnul(symbol, '_');

	module += *module == '_';
	const char *name = strchr(module, '_'), *end = name ? strchr(name + 1, '_') : NULL;
	const char *dot = strstr(module, "zi");

	if (!end || strcmp(end, "_info") != 0 || !isupper((unsigned char)*module) || !dot ||
	    dot > name || !isupper((unsigned char)dot[2]) || !add_z_decoded(out, module, name))
		return false;
	buffer__add_string(out, ".");
	return add_z_decoded(out, name + 1, end);
}
