/*
 * The terminal's views, on profiles that are well formed but may say anything. An input chooses a
 * view and its page, and then is a run of records. Output must be printable and fit the page.
 */
#include <assert.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "fuzz.h"
#include "profile/writer.h"
#include "view/annotate.h"
#include "view/diff.h"
#include "view/info.h"
#include "view/report.h"
#include "view/script.h"
#include "view/threads.h"

enum {
	REFS = 6,
	MOST_DEPTH = 8
};

/* Small or huge, from two bytes. */
static uint64_t take_time(struct cursor *in)
{
	const uint64_t digits = cursor__u8(in);

	return digits << cursor__u8(in) % 53;
}

static uint32_t take_ref(struct cursor *in)
{
	return cursor__u8(in) % (REFS + 1);
}

static void add_owner(struct profile_writer *writer, profile_ref ref, struct cursor *in)
{
	const char *name = cursor__string(in);
	const uint64_t start = take_time(in), end = take_time(in);
	const profile_ref process = take_ref(in), parent = take_ref(in);
	const int32_t id = (int32_t)take_ref(in) - 1;
	const uint32_t module = profile_writer__add_module(
		writer, &(struct profile_module){ .kind = take_ref(in) % MODULE_KIND_COUNT,
						  .path = name,
						  .language = id & 1 ? name : "" });
	const struct profile_frame frames[] = { { name, "", id }, { "main", name, 1 } };

	profile_writer__set_process(
		writer, ref,
		&(struct profile_process){ id, id, parent, start, end, cursor__u16(in) });
	profile_writer__set_thread(writer, ref,
				   &(struct profile_thread){ process, id, name, THREAD_USER, start,
							     end, take_time(in) });
	profile_writer__set_program(writer, ref,
				    &(struct profile_program){ process, name, name, strlen(name),
							       start, id & 1, parent, id });
	profile_writer__set_cgroup(writer, ref, &(struct profile_cgroup){ .container_id = name });
	profile_writer__add_context(
		writer, &(struct profile_context){ ref, process, parent, id, id, name });
	profile_writer__name_location(writer, profile_writer__add_location(writer, module, start),
				      0, frames, take_ref(in) % 3);
}

static void add_sample(struct profile_writer *writer, struct cursor *in)
{
	const size_t depth = cursor__u8(in) % MOST_DEPTH;
	uint32_t locations[MOST_DEPTH];
	struct profile_sample sample = { .time = take_time(in) };

	for (size_t i = 0; i < depth; i++)
		locations[i] = take_ref(in);
	sample.stack = profile_writer__intern_stack(writer, cursor__u8(in) % STACK_END_COUNT,
						    locations, depth);
	sample.context = take_ref(in);
	sample.value = take_time(in);
	const uint8_t flags = cursor__u8(in);

	sample.off_cpu = flags & 1;
	sample.event = flags >> 1 & 1;
	sample.wait.ns = take_time(in);
	sample.wait.kind = cursor__u8(in) % WAIT_KIND_COUNT;
	sample.wait.waker = cursor__u8(in) % (WAKER_TIMER + 1);
	sample.wait.waker_context = take_ref(in);
	sample.wait.waker_stack = sample.stack;
	profile_writer__add_sample(writer, &sample);
}

static int load(struct cursor *in, struct profile **profile)
{
	AUTO_CLOSE int fd = memfd_create("profile", 0);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	const uint32_t rate_hz = take_time(in);
	const struct profile_event events[] = {
		{ .name = "first", .unit = rate_hz % (UNIT_UNKNOWN + 1) }, { .name = "second" }
	};
	const struct profile_recording recording = {
		.id = 1, .rate_hz = rate_hz, .events = events, .event_count = ARRAY_SIZE(events)
	};
	struct profile_writer *writer = profile_writer__new(dup(fd), &recording, 1, SECOND);

	for (profile_ref ref = 1; ref <= REFS; ref++)
		add_owner(writer, ref, in);
	while (cursor__left(in))
		add_sample(writer, in);
	profile_writer__close(writer);
	return profile__load(path, (struct profile_period){ 0 }, profile);
}

static void print_other_views(struct query *query, struct page *page)
{
	AUTO(process_tree__free) struct process_tree tree = { 0 };
	AUTO(comparison__free) struct comparison comparison = { 0 };

	script_print(query, page);
	info_print(query, "", page);
	if (process_tree__build(&tree, query, (struct tree_options){ .by_cpu = true }) == 0)
		threads_print(&tree, query, page);
	const struct compared_run runs[] = { { query, BEFORE },
					     { query, AFTER },
					     { query, AFTER } };

	if (comparison__build(&comparison, &(struct comparison_request){
						   runs, ARRAY_SIZE(runs), { 1, 3 }, true }) == 0)
		diff_print(&comparison, &(struct diff_options){ .titles = { "", "" } }, page);
}

static void print_annotation(struct query *query, bool with_instructions, struct page *page)
{
	AUTO(annotation__free) struct annotation annotation = { 0 };

	if (annotation__build(
		    &annotation, query,
		    &(struct annotation_options){ .wants_instructions = with_instructions }) == 0)
		annotate_print(&annotation,
			       (struct annotate_options){ .shows_instructions = with_instructions },
			       page);
}

static void check_views(struct query *query, uint8_t choice, size_t width)
{
	const enum report_view view = choice % (VIEW_TIMELINE + 1);
	const struct report_options options = {
		.view = view,
		.function = view >= VIEW_CALLERS && view <= VIEW_LINES ? "main" : NULL,
		.dimensions = { { choice % DIMENSION_COUNT, (choice + 4) % DIMENSION_COUNT },
				view == VIEW_TABLE ? 2 : 0 },
	};
	AUTO_FREE char *text = NULL;
	size_t size;
	struct page page = {
		.out = open_memstream(&text, &size), .width = width, .limit = width, .unicode = true
	};

	report_print(query, &options, &page);
	assert(view != VIEW_OVERVIEW || page.line_count <= 40);
	print_other_views(query, &page);
	print_annotation(query, choice & 1, &page);
	fclose(page.out);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		assert(text_width(line) <= width && !strchr(line, '\033'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor__over(data, size);
	const uint8_t choice = cursor__u8(&in);
	const size_t width = 20 + cursor__u8(&in);
	const uint8_t flags = cursor__u8(&in);
	struct query_options options = { .measure = flags % (MEASURE_WALL + 1),
					 .folding = { .keeps_machinery = flags & 16,
						      .kernel = flags & 32,
						      .libraries = flags & 64 },
					 .by_clock = flags & 128 };
	struct profile *profile = NULL;
	struct query *query = NULL;

	options.filter.from = take_time(&in);
	if (load(&in, &profile) == 0 && query__new(profile, &options, &query) == 0)
		check_views(query, choice, width);
	query__free(query);
	profile__free(profile);
	return 0;
}
