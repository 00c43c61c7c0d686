#include "push/options.h"

#include <errno.h>

#include "base/log.h"

/* With those that bpfthr adds, these stay within Pyroscope's limits on a series. */
enum {
	MOST_LABELS = 12,
	LONGEST_KEY = 128,
	LONGEST_VALUE = 1024,
};

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

int push_options__add_label(struct push_options *options, const char *text)
{
	const size_t length = strspn(text, LETTERS "0123456789_.");

	if (!strspn(text, LETTERS) || text[length] != '=' || !text[length + 1])
		return log_error(
			-EINVAL,
			"--label '%s' is not KEY=VALUE. A key is a letter, then letters, digits, '_' or '.'.",
			text);
	if (length > LONGEST_KEY || strlen(text + length + 1) > LONGEST_VALUE)
		return log_error(
			-EINVAL,
			"--label %.20s... is too long. Keep keys to %d bytes and values to %d.",
			text, LONGEST_KEY, LONGEST_VALUE);
	const char *key = string_pool__get(
		&options->label_keys, string_pool__intern_n(&options->label_keys, text, length));

	vector_for_each(label, &options->labels) {
		if (label->key == key)
			return log_error(-EINVAL, "--label %s is given twice. Keep one.", key);
	}
	if (options->labels.count == MOST_LABELS)
		return log_error(-EINVAL,
				 "there are too many labels. Give --label at most %d times.",
				 MOST_LABELS);
	vector_push(&options->labels, (struct label){ key, text + length + 1 });
	return 0;
}

void push_options__free(struct push_options *options)
{
	vector_free(&options->labels);
	string_pool__free(&options->label_keys);
}
