/*
 * The text of `perf script`. It has no escapes, and the Firefox Profiler, FlameGraph and speedscope
 * each read it with patterns of their own, so names lose whatever would mislead any of the three.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/export.h"
#include "export/stream.h"
#include "query/words.h"

struct script {
	struct query *query;
	FILE *out;
	struct buffer text;
	struct frame_list frames;
};

/* Appends `name`, with an underscore for each byte that is in `unwanted`. */
static void add_word(struct buffer *out, const char *name, const char *unwanted)
{
	const size_t start = out->size;

	text_add_printable(out, name);
	for (size_t i = start; i < out->size; i++) {
		if (strchr(unwanted, out->bytes[i]))
			out->bytes[i] = '_';
	}
}

static const char *event_name(const struct measure *measure)
{
	return measure->kind == MEASURE_WALL ? "wall-clock" : or_unknown(measure->name);
}

static void add_header(struct script *script, const struct profile_sample *sample)
{
	const struct profile_context *context =
		&script->query->profile->contexts.items[sample->context];
	const char *comm = or_unknown(context->comm);
	const char *second = comm;

	/* It must not look like a comment or JSON, and needs two characters. */
	text_next_character(&second);
	if (*comm == '#' || *comm == '{' || !*second)
		buffer__add_string(&script->text, "_");
	add_word(&script->text, comm, " ;");
	buffer__format(&script->text, " %d/%d [%03u] %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " ",
		       MAX(context->pid, 0), MAX(context->tid, 0), sample->cpu,
		       sample->time / SECOND, sample->time % SECOND / MICROSECOND, sample->value);
	add_word(&script->text, event_name(&script->query->measure), " ");
	buffer__add_string(&script->text, ":\n");
}

static void add_symbol(struct buffer *out, const char *name,
		       const struct profile_location *location)
{
	const char *arrow;

	/* Such a frame would be dropped. */
	if (*name == '(' || *name == ' ')
		buffer__add_string(out, "_");
	/* FlameGraph would split the frame there. */
	for (; (arrow = strstr(name, "->")); name = arrow + strlen("->")) {
		AUTO_FREE char *before = string_copy_n(name, arrow - name);

		text_add_printable(out, before);
		buffer__add_string(out, "→");
	}
	text_add_printable(out, name);
	/* Readers strip one offset, and an unnamed function must keep its own. */
	if (strstr(name, "+0x"))
		buffer__format(out, "+0x%" PRIx64,
			       location->function_start
				       ? location->address - location->function_start
				       : 0);
}

static void add_frame(struct script *script, const struct function_frame *frame)
{
	const struct function *function = functions__get(script->query->functions, frame->function);
	/* A language frame's address means nothing. */
	const struct profile_location *location =
		&script->query->profile->locations.items[function->language ? 0 : frame->location];
	const char *module = *function->module ? function->module : "[unknown]";

	buffer__format(&script->text, "\t%16" PRIx64 " ", location->address);
	add_symbol(&script->text, function->name, location);
	buffer__add_string(&script->text, " (");
	add_word(&script->text, strcmp(module, "[kernel]") ? module : "[kernel.kallsyms]", " ()");
	buffer__add_string(&script->text, ")\n");
}

static int write_sample(const struct profile_sample *sample, void *closure)
{
	struct script *script = closure;

	add_header(script, sample);
	functions__expand_activity(script->query->functions, sample->stack, activity_of(sample),
				   &script->frames);
	vector_for_each(frame, &script->frames)
		add_frame(script, frame);
	buffer__add_string(&script->text, "\n");
	stream_drain(script->out, &script->text);
	return ferror(script->out) != 0;
}

int export_perf_script(struct query *query, FILE *out)
{
	struct script script = { .query = query, .out = out };
	const int result = query__visit_by_time(query, write_sample, &script);

	buffer__free(&script.text);
	vector_free(&script.frames);
	return MIN(result, 0);
}
