/* The records that a description lists one by one. Ids are places in the lists, from 1. */
#include "base/buffer.h"
#include "tests/tools/make_profile.h"

/* Times in a description count from the start; an absent one is 0. */
static uint64_t time_in(const struct maker *maker, const json_t *object, const char *key)
{
	return json_is_integer(json_object_get(object, key))
		       ? maker->start + number_in(object, key, 0)
		       : 0;
}

static void write_process(struct maker *maker, profile_ref ref, const json_t *item)
{
	const struct profile_process process = {
		.pid = (int32_t)number_in(item, "pid", UNKNOWN_ID),
		.inner_pid = (int32_t)number_in(item, "inner_pid", UNKNOWN_ID),
		.parent_thread = number_in(item, "parent_thread", 0),
		.start = time_in(maker, item, "start"),
		.end = time_in(maker, item, "end"),
		.exit_status = (int32_t)number_in(item, "exit_status", UNKNOWN_STATUS),
	};

	profile_writer__set_process(maker->writer, ref, &process);
}

static void write_thread(struct maker *maker, profile_ref ref, const json_t *item)
{
	const struct profile_thread thread = {
		.process = number_in(item, "process", 0),
		.tid = (int32_t)number_in(item, "tid", UNKNOWN_ID),
		.comm = text_in(maker, item, "comm", NULL),
		.kind = number_in(item, "kind", THREAD_USER),
		.start = time_in(maker, item, "start"),
		.end = time_in(maker, item, "end"),
		.cpu_ns = number_in(item, "cpu_ns", 0),
	};

	profile_writer__set_thread(maker->writer, ref, &thread);
}

static void write_program(struct maker *maker, profile_ref ref, const json_t *item)
{
	const json_t *list = json_object_get(item, "arguments");
	AUTO(buffer__free) struct buffer arguments = { 0 };

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *argument = text_of(maker, json_array_get(list, i));

		buffer__add(&arguments, argument, strlen(argument) + 1);
	}
	const struct profile_program program = {
		.process = number_in(item, "process", 0),
		.exe = text_in(maker, item, "exe", NULL),
		.arguments = (const char *)arguments.bytes,
		.arguments_size = arguments.size,
		.start = time_in(maker, item, "start"),
		.from_exec = number_in(item, "from_exec", false),
		.exec_thread = number_in(item, "exec_thread", 0),
		.exec_tid = (int32_t)number_in(item, "exec_tid", 0),
	};

	profile_writer__set_program(maker->writer, ref, &program);
}

static void write_cgroup(struct maker *maker, profile_ref ref, const json_t *item)
{
	const struct profile_cgroup cgroup = {
		.path = text_in(maker, item, "path", NULL),
		.unit = text_in(maker, item, "unit", NULL),
		.container_id = text_in(maker, item, "container_id", NULL),
		.container_name = text_in(maker, item, "container_name", NULL),
		.image = text_in(maker, item, "image", NULL),
		.runtime = text_in(maker, item, "runtime", NULL),
		.pod = text_in(maker, item, "pod", NULL),
		.pod_namespace = text_in(maker, item, "pod_namespace", NULL),
		.pod_container = text_in(maker, item, "pod_container", NULL),
	};

	profile_writer__set_cgroup(maker->writer, ref, &cgroup);
}

static void write_context(struct maker *maker, UNUSED profile_ref ref, const json_t *item)
{
	const struct profile_context context = {
		.thread = number_in(item, "thread", 0),
		.program = number_in(item, "program", 0),
		.cgroup = number_in(item, "cgroup", 0),
		.pid = (int32_t)number_in(item, "pid", UNKNOWN_ID),
		.tid = (int32_t)number_in(item, "tid", UNKNOWN_ID),
		.comm = text_in(maker, item, "comm", NULL),
	};

	profile_writer__add_context(maker->writer, &context);
}

static void write_module(struct maker *maker, UNUSED profile_ref ref, const json_t *item)
{
	const struct profile_module module = {
		.kind = number_in(item, "kind", MODULE_FILE),
		.path = text_in(maker, item, "path", NULL),
		.build_id = text_in(maker, item, "build_id", NULL),
		.language = text_in(maker, item, "language", NULL),
	};

	profile_writer__add_module(maker->writer, &module);
}

static void write_location(struct maker *maker, UNUSED profile_ref ref, const json_t *item)
{
	const json_t *list = json_object_get(item, "frames");
	const size_t count = json_array_size(list);
	AUTO_FREE struct profile_frame *frames = memory_new(count + 1, sizeof(*frames));
	const uint32_t location = profile_writer__add_location(
		maker->writer, number_in(item, "module", 0), number_in(item, "address", 0));

	for (size_t i = 0; i < count; i++) {
		const json_t *frame = json_array_get(list, i);

		frames[i] = (struct profile_frame){ text_in(maker, frame, "name", NULL),
						    text_in(maker, frame, "file", NULL),
						    number_in(frame, "line", 0) };
	}
	profile_writer__name_location(maker->writer, location, number_in(item, "function_start", 0),
				      frames, count);
}

static uint32_t stack_in(struct maker *maker, const json_t *object)
{
	const json_t *list = json_object_get(object, "stack");
	const size_t count = json_array_size(list);
	AUTO_FREE uint32_t *locations = memory_new(count + 1, sizeof(*locations));

	for (size_t i = 0; i < count; i++)
		locations[i] = json_integer_value(json_array_get(list, i));
	return list ? profile_writer__intern_stack(maker->writer,
						   number_in(object, "end", STACK_WHOLE), locations,
						   count)
		    : 0;
}

static void write_samples(struct maker *maker, UNUSED profile_ref ref, const json_t *item)
{
	const json_t *wait = json_object_get(item, "wait");
	struct profile_sample sample = {
		.time = time_in(maker, item, "time") ?: maker->time,
		.event = number_in(item, "event", 0),
		.value = number_in(item, "value", number_in(wait, "ns", (int64_t)maker->period_ns)),
		.cpu = number_in(item, "cpu", 0),
		.context = number_in(item, "context", 0),
		.stack = stack_in(maker, item),
		.off_cpu = wait != NULL,
		.grain = number_in(item, "grain", 0),
		.holding = number_in(item, "holding", HOLDING_NONE),
		.age_ns = number_in(item, "age", 0),
		.wait = { .ns = number_in(wait, "ns", 0),
			  .kind = number_in(wait, "kind", 0),
			  .waker = number_in(wait, "waker", 0),
			  .waker_context = number_in(wait, "context", 0),
			  .waker_stack = stack_in(maker, wait) },
	};

	for (int64_t left = number_in(item, "count", 1); left > 0; left--) {
		maker__add_sample(maker, &sample);
		sample.time += maker__is_time(maker, &sample) ? sample.value : maker->period_ns;
	}
	maker->time = MAX(maker->time, sample.time);
}

void write_listed(struct maker *maker, const json_t *description)
{
	static const struct {
		const char *key;
		void (*write)(struct maker *maker, profile_ref ref, const json_t *item);
	} lists[] = {
		{ "processes", write_process },	 { "threads", write_thread },
		{ "programs", write_program },	 { "cgroups", write_cgroup },
		{ "contexts", write_context },	 { "modules", write_module },
		{ "locations", write_location }, { "samples", write_samples },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const json_t *list = json_object_get(description, lists[i].key);

		for (size_t index = 0; index < json_array_size(list); index++)
			lists[i].write(maker, index + 1, json_array_get(list, index));
	}
}
