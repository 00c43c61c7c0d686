#include "view/script.h"

#include <inttypes.h>

#include "base/clock.h"
#include "query/words.h"
#include "view/json_parts.h"

typedef VECTOR(char *) text_cache;

/* Contexts and locations recur in sample after sample, so each is put into words once. */
struct script {
	struct query *query;
	struct page *page;
	FILE *out;
	struct json line;
	text_cache contexts, locations;
	struct frame_list frames;
};

static void text_cache__free(text_cache *cache)
{
	vector_for_each(text, cache)
		free(*text);
	vector_free(cache);
}

static int run_script(struct script script, profile_visitor *print_sample)
{
	vector_resize(&script.contexts, script.query->profile->contexts.count);
	vector_resize(&script.locations, script.query->profile->locations.count);
	const int result = query__visit_by_time(script.query, print_sample, &script);

	text_cache__free(&script.contexts);
	text_cache__free(&script.locations);
	vector_free(&script.frames);
	json__free(&script.line);
	return MIN(result, 0);
}

static char *context_json(const struct profile *profile, const struct profile_context *context)
{
	const struct profile_cgroup *cgroup = &profile->cgroups.items[context->cgroup];
	AUTO(json__free) struct json json = { 0 };

	json__thread(&json, context);
	json__integer(&json, "inner_pid", inner_pid_of(profile, context));
	json__known_string(&json, "exe", profile->programs.items[context->program].exe);
	json__known_string(&json, "cgroup", cgroup->path);
	json__known_string(&json, "unit", cgroup->unit);
	json__container(&json, cgroup);
	return string_copy(buffer__string(&json.text));
}

static char *location_json(struct script *script, uint32_t location)
{
	const struct profile *profile = script->query->profile;
	AUTO_FREE char *address =
		string_format("0x%" PRIx64, profile->locations.items[location].address);
	AUTO(json__free) struct json json = { 0 };

	script->frames.count = 0;
	functions__add_location(script->query->functions, location, &script->frames);
	vector_for_each(frame, &script->frames) {
		const struct function *function =
			functions__get(script->query->functions, frame->function);

		json__begin_object(&json, NULL);
		json__string(&json, "name",
			     function->kind == FUNCTION_NAMED ? function->bare_name : NULL);
		json__known_string(&json, "module", function->module);
		json__known_string(&json, "file", frame->file);
		json__known_count(&json, "line", frame->line);
		json__bool(&json, "inlined", frame->inlined);
		json__bool(&json, "kernel", function->kernel);
		json__string(&json, "language", function->language);
		json__string(&json, "address", function->language ? NULL : address);
		json__end_object(&json);
	}
	return string_copy(buffer__string(&json.text));
}

static void add_frames_json(struct script *script, const char *key, uint32_t stack)
{
	const struct profile_stack *stacks = script->query->profile->stacks.items;

	json__begin_array(&script->line, key);
	for (; stacks[stack].parent; stack = stacks[stack].parent) {
		char **text = &script->locations.items[stacks[stack].location];

		*text = *text ?: location_json(script, stacks[stack].location);
		json__splice(&script->line, *text);
	}
	json__end_array(&script->line);
}

static void add_wait_json(struct script *script, const struct profile_sample *sample)
{
	const struct profile_wait *wait = &sample->wait;
	const struct profile_context *waker =
		&script->query->profile->contexts.items[wait->waker_context];
	struct json *json = &script->line;

	json__begin_object(json, "off_cpu");
	json__count(json, "ns", sample->value);
	json__count(json, "length_ns", wait->ns);
	json__string(json, "state", activity_key(wait->kind));
	json__string(json, "waker", waker_key(wait->waker));
	if (wait->waker == WAKER_THREAD && wait->waker_context) {
		json__integer(json, "waker_tid", waker->tid);
		json__integer(json, "waker_pid", waker->pid);
		json__string(json, "waker_comm", waker->comm);
	} else {
		json__null(json, "waker_tid");
		json__null(json, "waker_pid");
		json__null(json, "waker_comm");
	}
	add_frames_json(script, "waker_frames", wait->waker_stack);
	json__end_object(json);
}

static int print_sample_json(const struct profile_sample *sample, void *closure)
{
	struct script *script = closure;
	const struct profile *profile = script->query->profile;
	const enum stack_end end = profile->stacks.items[sample->stack].end;
	const struct measure measure = measure_of_event(profile, sample->event);
	char **context = &script->contexts.items[sample->context];
	struct json *json = &script->line;

	*context = *context ?: context_json(profile, &profile->contexts.items[sample->context]);
	json__begin_object(json, NULL);
	json__count(json, "time", sample->time);
	json__count(json, "cpu", sample->cpu);
	json__splice(json, *context);
	json__event(json, &measure);
	json__count(json, "value", sample->value);
	if (measure.unit == UNIT_NANOSECONDS)
		json__count(json, "weight_ns", sample->value);
	else
		json__null(json, "weight_ns");
	json__bool(json, "complete", sample->stack && end == STACK_WHOLE);
	json__string(json, "stack_end", stack_end_key(end));
	add_frames_json(script, "frames", sample->stack);
	if (sample->off_cpu)
		add_wait_json(script, sample);
	json__end_object(json);
	json__print_line(json, script->out);
	return ferror(script->out) != 0;
}

int script_print_json(struct query *query, FILE *out)
{
	query->keeps_allocators = true;
	return run_script((struct script){ .query = query, .out = out }, print_sample_json);
}

static void print_frames(struct script *script, uint32_t stack)
{
	struct page *page = script->page;

	functions__expand(script->query->functions, stack, &script->frames);
	vector_for_each(frame, &script->frames) {
		const struct function *function =
			functions__get(script->query->functions, frame->function);

		page__add(page, frame->location ? STYLE_PLAIN : STYLE_NOTICE, "    %s",
			  function->bare_name);
		if (frame->inlined)
			page__add(page, STYLE_FAINT, " (inlined)");
		if (*frame->file)
			page__add(page, STYLE_FAINT, "  %s:%" PRIu32, frame->file, frame->line);
		if (*function->module && !function->language)
			page__add(page, STYLE_FAINT, "  %s", function->module);
		page__end_line(page);
	}
}

static void print_heading(const struct script *script, const struct profile_sample *sample)
{
	const struct profile *profile = script->query->profile;
	const struct profile_context *context = &profile->contexts.items[sample->context];
	const char *container = container_title(&profile->cgroups.items[context->cgroup]);
	const char *exe = profile->programs.items[context->program].exe;
	struct page *page = script->page;

	if (script->query->by_clock)
		page__add(page, STYLE_HEADING, "%s",
			  time_of_day_text(query__unix_ns(script->query, sample->time), 6).text);
	else
		page__add(page, STYLE_HEADING, "%.6fs",
			  ((double)sample->time - (double)profile->start) / SECOND);
	page__add(page, STYLE_HEADING, " %s %s/%s", context->comm, id_text(context->pid).text,
		  id_text(context->tid).text);
	page__add(page, STYLE_PLAIN, " cpu %" PRIu32 "%s%s", sample->cpu, *exe ? " " : "", exe);
	if (container)
		page__add(page, STYLE_PLAIN, " (pid %s in %s)",
			  id_text(inner_pid_of(profile, context)).text, container);
	page__end_line(page);
}

static void print_waker(struct script *script, const struct profile_wait *wait)
{
	const struct profile_context *waker =
		&script->query->profile->contexts.items[wait->waker_context];

	if (wait->waker == WAKER_THREAD)
		page__line(script->page, STYLE_CHART, "  woken by %s %s/%s", waker->comm,
			   id_text(waker->pid).text, id_text(waker->tid).text);
	else if (wait->waker != WAKER_NONE)
		page__line(script->page, STYLE_CHART, "  woken by %s", waker_key(wait->waker));
	if (wait->waker_stack)
		print_frames(script, wait->waker_stack);
}

/* Where all are of CPU time, that goes without saying. */
static void print_value(const struct script *script, const struct profile_sample *sample)
{
	const struct profile *profile = script->query->profile;
	const struct measure measure = measure_of_event(profile, sample->event);

	if (measure.is_cpu && profile->events.count == FIRST_EVENT + 1)
		return;
	AUTO_FREE char *value = measure__describe(&measure, sample->value);

	page__line(script->page, STYLE_CHART, "  %s", value);
}

static int print_sample(const struct profile_sample *sample, void *closure)
{
	struct script *script = closure;

	print_heading(script, sample);
	if (sample->off_cpu)
		page__line(script->page, STYLE_CHART, "  waited %s (%s)",
			   units_duration(sample->wait.ns).text, activity_key(sample->wait.kind));
	else
		print_value(script, sample);
	print_frames(script, sample->stack);
	if (sample->off_cpu)
		print_waker(script, &sample->wait);
	page__end_line(script->page);
	return ferror(script->page->out) != 0;
}

int script_print(struct query *query, struct page *page)
{
	return run_script((struct script){ .query = query, .page = page }, print_sample);
}
