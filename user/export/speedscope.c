/* speedscope's own JSON, with a sampled profile for each thread that has samples. */
#include <inttypes.h>

#include "base/string_pool.h"
#include "base/text.h"
#include "export/export.h"
#include "export/stream.h"
#include "query/words.h"

struct entry {
	uint32_t stack; /* In `stack_texts`. */
	uint64_t value;
};

struct thread_samples {
	uint32_t context; /* The latest. */
	uint64_t total;
	VECTOR(struct entry) entries;
};

struct speedscope {
	struct query *query;
	VECTOR(struct thread_samples) threads;
	VECTOR(uint32_t) functions;		    /* The shared frames. */
	struct table thread_numbers, frame_numbers; /* Positions in those two, counted from 1. */
	struct table stacks;
	struct string_pool stack_texts;
	struct frame_list frames;
	struct buffer text;
};

static void speedscope__free(struct speedscope *file)
{
	vector_for_each(thread, &file->threads)
		vector_free(&thread->entries);
	vector_free(&file->threads);
	vector_free(&file->functions);
	table__free(&file->thread_numbers);
	table__free(&file->frame_numbers);
	table__free(&file->stacks);
	string_pool__free(&file->stack_texts);
	vector_free(&file->frames);
	buffer__free(&file->text);
}

static uint32_t frame_index(struct speedscope *file, uint32_t function)
{
	uint64_t *number = table__slot(&file->frame_numbers, function, 0);

	if (!*number) {
		vector_push(&file->functions, function);
		*number = file->functions.count;
	}
	return *number - 1;
}

static uint32_t stack_text(struct speedscope *file, const struct profile_sample *sample)
{
	uint64_t *id = table__slot(&file->stacks, sample->stack, activity_of(sample));

	if (*id)
		return *id;
	functions__expand_activity(file->query->functions, sample->stack, activity_of(sample),
				   &file->frames);
	for (size_t i = file->frames.count; i-- > 0;)
		buffer__format(&file->text, "%u%s",
			       frame_index(file, file->frames.items[i].function), i ? "," : "");
	*id = string_pool__intern(&file->stack_texts, buffer__string(&file->text));
	file->text.size = 0;
	return *id;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct speedscope *file = closure;
	const struct profile_context *context =
		&file->query->profile->contexts.items[sample->context];
	uint64_t *number = table__slot(&file->thread_numbers, context->thread,
				       context->thread ? 0 : context->tid);

	if (!*number) {
		vector_resize(&file->threads, file->threads.count + 1);
		*number = file->threads.count;
	}
	struct thread_samples *thread = &file->threads.items[*number - 1];

	thread->context = sample->context;
	thread->total += sample->value;
	vector_push(&thread->entries, (struct entry){ stack_text(file, sample), sample->value });
	return 0;
}

static void write_thread(struct speedscope *file, const struct thread_samples *thread, FILE *out)
{
	const struct profile_context *context =
		&file->query->profile->contexts.items[thread->context];
	const enum unit unit = file->query->measure.unit;
	AUTO_FREE char *name =
		string_format("%s %d/%d, %s", or_unknown(context->comm), context->pid, context->tid,
			      measure__title(&file->query->measure));

	text_add_json(&file->text, name);
	fprintf(out,
		"{\"type\":\"sampled\",\"name\":%s,\"unit\":\"%s\",\"startValue\":0,"
		"\"endValue\":%" PRIu64 ",\"samples\":[",
		buffer__string(&file->text),
		unit == UNIT_NANOSECONDS || unit == UNIT_BYTES ? unit_key(unit) : "none",
		thread->total);
	file->text.size = 0;
	for (size_t i = 0; i < thread->entries.count; i++)
		fprintf(out, "%s[%s]", i ? "," : "",
			string_pool__get(&file->stack_texts, thread->entries.items[i].stack));
	fputs("],\"weights\":[", out);
	for (size_t i = 0; i < thread->entries.count; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", thread->entries.items[i].value);
	fputs("]}", out);
}

static void add_frames(struct speedscope *file)
{
	for (size_t i = 0; i < file->functions.count; i++) {
		const struct function *function =
			functions__get(file->query->functions, file->functions.items[i]);

		buffer__format(&file->text, "%s{\"name\":", i ? ",\n" : "");
		text_add_json(&file->text, function->name);
		buffer__add_string(&file->text, ",\"file\":");
		text_add_json(&file->text, *function->file ? function->file : function->module);
		buffer__add_string(&file->text, "}");
	}
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct thread_samples *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->context, b->context);
}

int export_speedscope(struct query *query, FILE *out)
{
	AUTO(speedscope__free) struct speedscope file = { .query = query };
	const int error = query__visit_by_time(query, add_sample, &file);

	if (error)
		return error;
	vector_sort(&file.threads, compare_busiest_first);
	buffer__add_string(&file.text,
			   "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			   "\"exporter\":\"bpfthr@" BPFTHR_VERSION
			   "\",\"activeProfileIndex\":0,\"name\":");
	text_add_json(&file.text, query->profile->recording.target);
	buffer__add_string(&file.text, ",\n\"shared\":{\"frames\":[");
	add_frames(&file);
	buffer__add_string(&file.text, "]},\n\"profiles\":[");
	stream_drain(out, &file.text);
	for (size_t i = 0; i < file.threads.count; i++) {
		fputs(i ? ",\n" : "", out);
		write_thread(&file, &file.threads.items[i], out);
	}
	fputs("]}\n", out);
	return 0;
}
