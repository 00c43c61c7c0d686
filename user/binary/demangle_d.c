/*
 * D's names, as its specification's "Name Mangling" has them. Types and template arguments are only
 * passed over. libiberty would expand them, and a short symbol can make that take for ever.
 */
#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "binary/manglings.h"

enum {
	/* Some parts are tried twice, and they nest. */
	MOST_STEPS = 1 << 13,
	LONGEST_NAME = 1 << 16,
};

struct parser {
	const char *symbol, *at;
	int steps_left;
};

static bool skip_type(struct parser *in);
static bool read_symbol(struct parser *in, struct buffer *out);
static bool read_path(struct parser *in, struct buffer *out);

static bool take(struct parser *in, const char *text)
{
	if (!text_starts_with(in->at, text))
		return false;
	in->at += strlen(text);
	return true;
}

static bool take_one_of(struct parser *in, const char *letters)
{
	return *in->at && strchr(letters, *in->at) && in->at++;
}

/* Large numbers, which only values are, all read as one that is longer than any symbol. */
static bool read_number(struct parser *in, size_t *number)
{
	const char *start = in->at;

	for (*number = 0; isdigit((unsigned char)*in->at); in->at++)
		*number = MIN(*number * 10 + (*in->at - '0'), LONGEST_NAME);
	return in->at > start;
}

static bool skip_bytes(struct parser *in, size_t count)
{
	return strnlen(in->at, count) == count && (in->at += count);
}

/* "Q" and a distance in base 26, whose last digit is in lower case. Gives its target, or NULL. */
static const char *read_reference(struct parser *in)
{
	const char *start = in->at;
	size_t distance = 0;

	if (!take(in, "Q"))
		return NULL;
	while (isupper((unsigned char)*in->at) && distance < LONGEST_NAME)
		distance = (distance + (*in->at++ - 'A')) * 26;
	if (!islower((unsigned char)*in->at))
		return NULL;
	distance += *in->at++ - 'a';
	return distance && distance <= (size_t)(start - in->symbol) ? start - distance : NULL;
}

static bool is_template(const char *at)
{
	return text_starts_with(at, "__T") || text_starts_with(at, "__U");
}

static bool is_at_name(struct parser in)
{
	const char *text = *in.at == 'Q' ? read_reference(&in) : in.at;

	return text && (isdigit((unsigned char)*text) || is_template(text));
}

static bool read_identifier(struct parser *in, struct buffer *out)
{
	struct parser earlier = *in;
	size_t length;

	if (*in->at == 'Q') {
		earlier.at = read_reference(in);
		in = &earlier;
	}
	if (!in->at || !read_number(in, &length) || !skip_bytes(in, length))
		return false;
	const char *name = in->at - length;

	/* "__S1" only tells apart two declarations of one name. */
	if (!out || !length || text_starts_with(name, "__S"))
		return true;
	if (out->size)
		buffer__add_string(out, ".");
	if (length == strlen("__ctor") && text_starts_with(name, "__ctor"))
		buffer__add_string(out, "this");
	else if (length == strlen("__dtor") && text_starts_with(name, "__dtor"))
		buffer__add_string(out, "~this");
	else
		buffer__add(out, name, length);
	return out->size < LONGEST_NAME;
}

static bool skip_real(struct parser *in)
{
	size_t exponent;

	if (take(in, "NAN") || take(in, "INF") || take(in, "NINF"))
		return true;
	in->at += strspn(in->at, "N0123456789ABCDEF");
	return (take(in, "PN") || take(in, "P")) && read_number(in, &exponent);
}

static bool skip_value(struct parser *in, bool is_map)
{
	size_t count;

	if (--in->steps_left < 0)
		return false;
	if (take_one_of(in, "awd"))
		return read_number(in, &count) && take(in, "_") && skip_bytes(in, 2 * count);
	if (take_one_of(in, "AS")) {
		if (!read_number(in, &count))
			return false;
		for (count *= is_map ? 2 : 1; count && skip_value(in, false);)
			count--;
		return !count;
	}
	if (take(in, "c") && !(skip_real(in) && *in->at == 'c'))
		return false;
	if (take_one_of(in, "ec"))
		return skip_real(in);
	if (take(in, "f"))
		return read_symbol(in, NULL);
	take_one_of(in, "iN");
	return read_number(in, &count) || take(in, "n");
}

static bool skip_template_argument(struct parser *in)
{
	size_t length;

	take(in, "H");
	if (take(in, "S"))
		return text_starts_with(in->at, "_D") ? read_symbol(in, NULL) : read_path(in, NULL);
	if (take(in, "X"))
		return read_number(in, &length) && skip_bytes(in, length);
	if (!take(in, "V"))
		return take(in, "T") && skip_type(in);
	struct parser ahead = *in;
	const char *type = read_reference(&ahead) ?: in->at;

	return skip_type(in) && skip_value(in, *type == 'H');
}

static bool read_name(struct parser *in, struct buffer *out)
{
	if (--in->steps_left < 0)
		return false;
	if (take(in, "0")) /* An anonymous scope. */
		return true;
	if (!take(in, "__T") && !take(in, "__U"))
		return read_identifier(in, out);
	const size_t before = out ? out->size : 0;

	if (!read_identifier(in, out))
		return false;
	while (!take(in, "Z"))
		if (!skip_template_argument(in))
			return false;
	/* A function template `f` has one member, which is also `f`. */
	struct parser ahead = *in;
	AUTO(buffer__free) struct buffer member = { 0 };

	if (out && read_identifier(&ahead, &member) && member.size &&
	    member.size + (before != 0) == out->size - before &&
	    memcmp(member.bytes, out->bytes + out->size - member.size, member.size) == 0)
		out->size = before;
	return true;
}

static void skip_modifiers(struct parser *in)
{
	while (take_one_of(in, "Oxy") || take(in, "Ng"))
		;
}

/* A function's type, without its result. */
static bool skip_signature(struct parser *in)
{
	if (!take_one_of(in, "FUWRY"))
		return false;
	while (in->at[0] == 'N' && in->at[1] && strchr("abcdefijlm", in->at[1]))
		in->at += 2;
	while (!take_one_of(in, "XYZ")) {
		while (take_one_of(in, "MIJKL") || take(in, "Nk"))
			;
		if (!skip_type(in))
			return false;
	}
	return true;
}

/* A signature is part of a path only if the path goes on, to something inside that function. */
static bool read_path(struct parser *in, struct buffer *out)
{
	while (read_name(in, out)) {
		const char *end = in->at;

		if (is_at_name(*in))
			continue;
		if (take(in, "M"))
			skip_modifiers(in);
		if (!skip_signature(in) || !is_at_name(*in)) {
			in->at = end;
			return true;
		}
	}
	return false;
}

static bool skip_type(struct parser *in)
{
	size_t count;

	if (--in->steps_left < 0)
		return false;
	while (take_one_of(in, "OxyAPD") || take(in, "Ng") || take(in, "Nh") ||
	       (take(in, "G") && read_number(in, &count)))
		;
	if (*in->at == 'Q')
		return read_reference(in);
	if (take_one_of(in, "CSET"))
		return read_path(in, NULL);
	if (take(in, "B")) {
		for (read_number(in, &count); count && skip_type(in);)
			count--;
		return !count;
	}
	if (take(in, "Nn") || take(in, "zi") || take(in, "zk") ||
	    take_one_of(in, "abcdefghijklmnopqrstuvw"))
		return true;
	/* A map has its key's type first, and a function its parameters'. */
	return (take(in, "H") ? skip_type(in) : skip_signature(in)) && skip_type(in);
}

static bool read_symbol(struct parser *in, struct buffer *out)
{
	if (!take(in, "_D") || !read_path(in, out))
		return false;
	take(in, "M");
	return take(in, "Z") || skip_type(in);
}

bool demangle_d(const char *symbol, UNUSED enum name_style style, struct buffer *out)
{
	struct parser in = { symbol, symbol, MOST_STEPS };

	if (strcmp(symbol, "_Dmain") == 0) {
		buffer__add_string(out, "D main");
		return true;
	}
	return read_symbol(&in, out) && (!*in.at || *in.at == '.');
}
