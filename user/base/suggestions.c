#include "base/suggestions.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

enum {
	LONGEST_COMPARED = 128
};

/* Levenshtein's, without regard to case. `one` is at most LONGEST_COMPARED long. */
static size_t edit_distance(const char *one, const char *other)
{
	const size_t length = strlen(one);
	size_t row[LONGEST_COMPARED + 1];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *other; other++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			const size_t replaced = diagonal + (tolower((unsigned char)one[i - 1]) !=
							    tolower((unsigned char)*other));

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

void suggestions__consider(struct suggestions *suggestions, const char *name)
{
	const size_t length = strlen(suggestions->typed), most = length / 4 + 1;
	const size_t name_length = strlen(name);
	size_t distance = SIZE_MAX;

	if (!length || length > LONGEST_COMPARED)
		return;
	if (name_length <= length + most && length <= name_length + most)
		distance = edit_distance(suggestions->typed, name);
	/* A name that holds what was typed comes after the misspellings, the shortest first. */
	if (distance > most && !strcasestr(name, suggestions->typed))
		return;
	if (distance > most)
		distance = most + name_length;
	char *carried = string_copy(name);

	for (size_t i = 0; carried && i < MAX_SUGGESTIONS; i++) {
		__auto_type held = suggestions->nearest[i];

		if (held.name && strcmp(held.name, carried) == 0)
			break;
		if (held.name && held.distance <= distance)
			continue;
		suggestions->nearest[i].name = carried;
		suggestions->nearest[i].distance = distance;
		carried = held.name;
		distance = held.distance;
	}
	free(carried);
}

const char *suggestions__question(struct suggestions *suggestions)
{
	struct buffer *question = &suggestions->question;

	question->size = 0;
	for (size_t i = 0; i < MAX_SUGGESTIONS && suggestions->nearest[i].name; i++) {
		const bool is_last = i + 1 == MAX_SUGGESTIONS || !suggestions->nearest[i + 1].name;

		buffer__format(question, "%s%s%s",
			       !i	 ? " Did you mean "
			       : is_last ? " or "
					 : ", ",
			       suggestions->nearest[i].name, is_last ? "?" : "");
	}
	return buffer__string(question);
}

void suggestions__free(struct suggestions *suggestions)
{
	for (size_t i = 0; i < MAX_SUGGESTIONS; i++)
		free(suggestions->nearest[i].name);
	buffer__free(&suggestions->question);
}
