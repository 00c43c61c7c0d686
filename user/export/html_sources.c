#include "export/html_sources.h"

enum {
	LINES_AROUND = 12,
	LONGEST_LINE = 400, /* Minified code may be all one line. */
};

struct wanted_source {
	const char *file;
	const struct source_text *text;
	bool *wanted; /* By line. */
};

void html_sources__free(struct html_sources *sources)
{
	vector_for_each(source, &sources->files)
		free(source->wanted);
	vector_free(&sources->files);
	table__free(&sources->numbers);
}

void html_sources__want(struct html_sources *sources, uint32_t module, const char *file,
			uint32_t line)
{
	uint64_t *number = table__slot(&sources->numbers, (uintptr_t)file, 0);

	if (!*number) {
		const struct source_text *text = source_texts__find(sources->texts, module, file);

		vector_push(&sources->files,
			    (struct wanted_source){
				    file, text, memory_new(text->lines.count + 1, sizeof(bool)) });
		*number = sources->files.count;
	}
	const struct wanted_source *source = &sources->files.items[*number - 1];
	const size_t last = MIN((size_t)line + LINES_AROUND, source->text->lines.count);

	for (size_t at = MAX(line, LINES_AROUND + 1) - LINES_AROUND; line && at <= last; at++)
		source->wanted[at] = true;
}

static void add_lines(const struct wanted_source *source, struct json *json)
{
	json__begin_array(json, "lines");
	for (uint32_t line = 1; line <= source->text->lines.count; line++) {
		if (!source->wanted[line])
			continue;
		const char *whole = source_text__line(source->text, line);
		AUTO_FREE char *text = string_format("%.*s%s", LONGEST_LINE, whole,
						     strlen(whole) > LONGEST_LINE ? "…" : "");

		json__begin_array(json, NULL);
		json__count(json, NULL, line);
		json__string(json, NULL, text);
		json__end_array(json);
	}
	json__end_array(json);
}

void html_sources__add_json(const struct html_sources *sources, struct json *json)
{
	json__begin_array(json, "sources");
	vector_for_each(source, &sources->files) {
		const char *doubt =
			source->text->may_differ ? "may have changed since it was profiled" : NULL;

		json__begin_object(json, NULL);
		json__string(json, "path", source->file);
		json__string(json, "note", source->text->path ? doubt : source->text->problem);
		add_lines(source, json);
		json__end_object(json);
	}
	json__end_array(json);
}
