/* The page of one recording. */
#include "export/export.h"
#include "export/html_data.h"

static void html_data__free(struct html_data *data)
{
	html_page__free(&data->page);
	vector_free(&data->stacks);
	free(data->samples_by_event);
	free(data->samples_by_context);
	free(data->is_waker);
}

int export_html_with_source(struct query *query, struct source_texts *texts, FILE *out)
{
	const struct profile *profile = query->profile;
	AUTO(html_sources__free) struct html_sources sources = { .texts = texts };
	AUTO(html_data__free)
	struct html_data data = {
		.query = query,
		.samples_by_event = memory_new(html_event_count(profile), sizeof(uint64_t)),
		.samples_by_context = memory_new(profile->contexts.count, sizeof(uint64_t)),
		.is_waker = memory_new(profile->contexts.count, sizeof(bool)),
	};

	html_page__init(&data.page);
	const int error = html_data__add_samples(&data) ?: html_data__add_tables(&data);

	if (error)
		return error;
	html_data__add_frames(&data, texts ? &sources : NULL);
	if (texts)
		html_sources__add_json(&sources, &data.page.json);
	html_page__write(&data.page, out);
	return 0;
}

int export_html(struct query *query, FILE *out)
{
	return export_html_with_source(query, NULL, out);
}
