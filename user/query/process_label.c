#include "query/process_label.h"

#include <ctype.h>

#include "query/words.h"

enum {
	LONGEST_EXTENSION = 6
};

/* By its look. What a compiler makes or includes says less than what it was given to compile. */
static bool is_input_file(const char *word)
{
	static const char *const others[] = { "o", "d", "a", "so", "lo", "h", "hpp", "gch", "pch" };
	const char *name = path_base(word), *dot = strrchr(name, '.');

	if (*word == '-' || strpbrk(word, "= \n") || !dot || dot == name ||
	    !isalpha((unsigned char)dot[1]) || strlen(dot + 1) > LONGEST_EXTENSION)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strcmp(dot + 1, others[i]) == 0)
			return false;
	return true;
}

/* The first input file; else the output, the module to run, or a subcommand; else NULL. */
static const char *subject_of(const argument_list *arguments)
{
	const char *subject = NULL;

	for (size_t i = 1; i < arguments->count; i++) {
		const char *word = arguments->items[i], *before = arguments->items[i - 1];
		const bool is_output = strcmp(before, "-o") == 0;
		const bool is_command =
			*word && *word != '-' && (i == 1 || strcmp(before, "-m") == 0);

		if (!is_output && is_input_file(word))
			return word;
		if (is_output || (is_command && !subject))
			subject = word;
	}
	return subject;
}

/* A title is written over the arguments, and so has its spaces in the first. */
static bool is_title(const argument_list *arguments)
{
	const char *first = arguments->count ? arguments->items[0] : "";

	return first[strcspn(first, "/ ")] == ' ';
}

void process_add_label(const struct profile_program *program, const char *name,
		       struct buffer *label)
{
	AUTO(buffer__free) struct buffer storage = { 0 };
	argument_list arguments = { 0 };

	program_arguments(program, &storage, &arguments);
	AUTO_FREE char *title = is_title(&arguments) ? program_command_line(program) : NULL;
	const char *subject = title ? NULL : subject_of(&arguments);

	buffer__format(label, "%s%s%s", title ?: name, subject ? " " : "",
		       path_base(subject ?: ""));
	vector_free(&arguments);
}
