#include "daemon/request.h"

#include "base/text.h"
#include "base/units.h"

/* No other option can be reached: none of these names a file, or anything to run. */
static const char *const filters[] = { "pid",	"tid",	  "comm",  "exe",  "container", "module",
				       "focus", "ignore", "event", "fold", NULL };
static const char *const period_ends[] = { "since", "until", NULL };
static const char *const measures[] = { "on-cpu", "off-cpu", "wall", NULL };
static const char *const answers[] = { "1", "true", "0", "false", NULL };

void request__free(struct request *request)
{
	vector_for_each(option, &request->options)
		free(*option);
	vector_free(&request->options);
	free(request->problem);
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

static char *set_seconds(struct request *request, const char *value)
{
	uint64_t seconds;

	if (!units_parse_count(value, &seconds) || !seconds || seconds > MAX_REQUEST_SECONDS)
		return string_format("seconds must be a whole number from 1 to %d.",
				     MAX_REQUEST_SECONDS);
	request->seconds = seconds;
	return NULL;
}

static char *complain_of_key(const char *key)
{
	AUTO(buffer__free) struct buffer shown = { 0 };

	text_add_printable(&shown, key);
	return string_format(
		"there is no parameter \"%s\". There are seconds, since, until, pid, "
		"tid, comm, exe, container, module, focus, ignore, event, measure, fold and all-frames.",
		buffer__string(&shown));
}

/* Gives the problem, if there is one. */
static char *add_parameter(struct request *request, const char *key, const char *value)
{
	if (strcmp(key, "seconds") == 0)
		return set_seconds(request, value);
	if (strcmp(key, "measure") == 0) {
		if (!is_among(value, measures))
			return string_copy("measure must be on-cpu, off-cpu or wall.");
		vector_push(&request->options, string_format("--%s", value));
		return NULL;
	}
	if (strcmp(key, "all-frames") == 0) {
		if (*value && !is_among(value, answers))
			return string_copy("all-frames must be 1, true, 0 or false.");
		if (*value != '0' && *value != 'f')
			vector_push(&request->options, string_copy("--all-frames"));
		return NULL;
	}
	if (!is_among(key, filters) && !is_among(key, period_ends))
		return complain_of_key(key);
	/* A form sends its blank fields too. */
	if (*value) {
		request->has_period |= is_among(key, period_ends);
		vector_push(&request->options, string_format("--%s=%s", key, value));
	}
	return NULL;
}

void request__add(struct request *request, const char *key, size_t key_size, const char *value,
		  size_t value_size)
{
	if (request->problem || !key_size)
		return;
	value = value ?: "";
	if (MAX(key_size, value_size) > MAX_PARAMETER_SIZE ||
	    request->options.count == MAX_PARAMETERS)
		request->problem = string_format("a request may have %d parameters of %d bytes.",
						 MAX_PARAMETERS, MAX_PARAMETER_SIZE);
	else if (strlen(key) != key_size || strlen(value) != value_size)
		request->problem = string_copy("a parameter may not hold a NUL.");
	else
		request->problem = add_parameter(request, key, value);
	if (!request->problem && request->seconds && request->has_period)
		request->problem = string_copy("give either seconds, or since and until.");
}
