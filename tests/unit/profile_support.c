#include "profile_support.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "unit.h"

enum {
	FUNCTIONS = 40,
	THREADS = 3,
	DEEPEST = 12
};

struct test_writer {
	struct profile_writer *writer;
	unsigned random;
	uint32_t module, locations[FUNCTIONS], contexts[THREADS];
};

static uint32_t location_of(struct test_writer *test, unsigned function)
{
	char name[16];

	snprintf(name, sizeof(name), "f%u", function);
	const struct profile_frame frames[] = { { "inlined", "a.h", 7 },
						{ name, "a.c", function } };

	if (!test->locations[function]) {
		test->locations[function] =
			profile_writer__add_location(test->writer, test->module, 0x1000 + function);
		profile_writer__name_location(test->writer, test->locations[function], 0x1000,
					      frames + function % 2, 2 - function % 2);
	}
	return test->locations[function];
}

static uint32_t random_stack(struct test_writer *test, struct buffer *expected)
{
	const enum stack_end end = rand_r(&test->random) % 3;
	const size_t depth = rand_r(&test->random) % DEEPEST;
	uint32_t locations[DEEPEST];

	for (size_t i = 0; i < depth; i++) {
		const unsigned function = rand_r(&test->random) % (i ? 2 : FUNCTIONS);

		locations[i] = location_of(test, function);
		buffer__format(expected, " /bin/app+%x%s f%u@a.c:%u", 0x1000 + function,
			       function % 2 ? "" : " inlined@a.h:7", function, function);
	}
	buffer__format(expected, " end %d", end);
	return profile_writer__intern_stack(test->writer, end, locations, depth);
}

static void add_threads(struct test_writer *test, uint64_t start)
{
	const struct profile_process process = { 50, 1, 0, start, 0, UNKNOWN_STATUS };
	const struct profile_program program = { 7, "/bin/app", "app\0-x", 7, .start = start };

	profile_writer__set_process(test->writer, 7, &process);
	profile_writer__set_program(test->writer, UINT64_MAX, &program);
	profile_writer__set_cgroup(test->writer, 7, &(struct profile_cgroup){ .path = "/web" });
	for (int32_t i = 0; i < THREADS; i++) {
		const struct profile_context context = {
			100 + i, UINT64_MAX, 7, 50, 50 + i, "app"
		};
		const struct profile_thread thread = { 7, 50 + i, "app", .start = start,
						       .cpu_ns = 10 };

		test->contexts[i] = profile_writer__add_context(test->writer, &context);
		profile_writer__set_thread(test->writer, context.thread, &thread);
	}
}

static void add_sample(struct test_writer *test, uint64_t time, int64_t unix_offset_ns,
		       struct buffer *expected)
{
	const int thread = rand_r(&test->random) % THREADS;
	struct profile_sample sample = {
		.time = time,
		.value = 1000 + rand_r(&test->random) % 2,
		.cpu = rand_r(&test->random) % 300,
		.context = test->contexts[thread],
		.off_cpu = rand_r(&test->random) % 5 == 0,
	};

	buffer__format(expected, "%" PRIu64 " %" PRIu64 " %u 50/%d /bin/app -x /web",
		       time + unix_offset_ns, sample.value, sample.cpu, 50 + thread);
	sample.stack = random_stack(test, expected);
	if (sample.off_cpu) {
		buffer__add_string(expected, " wait 900 1 1 by 52");
		sample.wait =
			(struct profile_wait){ 900, WAIT_LOCK, WAKER_THREAD, test->contexts[2],
					       random_stack(test, expected) };
	}
	buffer__add_string(expected, "\n");
	profile_writer__add_sample(test->writer, &sample);
}

struct profile_totals write_test_file(const char *path, const struct test_file *file,
				      struct buffer *expected)
{
	const struct profile_recording recording = { .id = file->recording_id,
						     .host = "host",
						     .rate_hz = 1000,
						     .unix_offset_ns = file->unix_offset_ns };
	struct test_writer test = {
		.writer = profile_writer__new(creat(path, 0600), &recording, file->start,
					      END_OF_TIME),
		.random = file->seed,
	};

	test.module = profile_writer__add_module(
		test.writer, &(struct profile_module){ MODULE_FILE, "/bin/app", "ab12", "" });
	add_threads(&test, file->start);
	for (size_t i = 1; i <= file->samples; i++) {
		const uint64_t time = file->start + i * MILLISECOND;

		add_sample(&test, time - MILLISECOND, file->unix_offset_ns, expected);
		profile_writer__advance(test.writer, time,
					&(struct profile_counters){ .seen_samples = i });
		if (file->flush_every && i % file->flush_every == 0)
			profile_writer__flush(test.writer);
	}
	return profile_writer__close(test.writer);
}

struct description {
	const struct profile *profile;
	struct buffer text;
};

static void describe_stack(const struct profile *profile, uint32_t id, struct buffer *out)
{
	const struct profile_stack *node = &profile->stacks.items[id];
	const enum stack_end end = node->end;

	for (; node->parent; node = &profile->stacks.items[node->parent]) {
		const struct profile_location *location = &profile->locations.items[node->location];
		const struct profile_frame *frames = &profile->frames.items[location->first_frame];

		buffer__format(out, " %s+%" PRIx64, profile->modules.items[location->module].path,
			       location->address);
		for (uint32_t i = 0; i < location->frame_count; i++)
			buffer__format(out, " %s@%s:%u", frames[i].symbol, frames[i].file,
				       frames[i].line);
	}
	buffer__format(out, " end %d", end);
}

static int describe_sample(const struct profile_sample *sample, void *closure)
{
	const struct profile *profile = ((struct description *)closure)->profile;
	struct buffer *out = &((struct description *)closure)->text;
	const struct profile_context *context = &profile->contexts.items[sample->context];
	const struct profile_thread *thread = &profile->threads.items[context->thread];
	const struct profile_program *program = &profile->programs.items[context->program];

	buffer__format(out, "%" PRIu64 " %" PRIu64 " %u %d/%d %s %s %s",
		       sample->time - profile->start + profile->start_unix_ns, sample->value,
		       sample->cpu, profile->processes.items[thread->process].pid, thread->tid,
		       program->exe,
		       program->arguments + MIN(program->arguments_size, sizeof("app")),
		       profile->cgroups.items[context->cgroup].path);
	describe_stack(profile, sample->stack, out);
	if (sample->off_cpu) {
		buffer__format(out, " wait %" PRIu64 " %d %d by %d", sample->wait.ns,
			       sample->wait.kind, sample->wait.waker,
			       profile->contexts.items[sample->wait.waker_context].tid);
		describe_stack(profile, sample->wait.waker_stack, out);
	}
	buffer__add_string(out, "\n");
	return 0;
}

char *describe_samples(const struct profile *profile)
{
	struct description description = { .profile = profile };

	assert_int_equal(profile__visit(profile, describe_sample, &description), 0);
	return buffer__string(&description.text);
}

static struct buffer messages;

static void keep_message(const char *line)
{
	buffer__format(&messages, "%s\n", line);
}

const char *take_messages(void)
{
	const char *text = buffer__string(&messages);

	messages.size = 0;
	return text;
}

int enter_scratch_folder(void **state)
{
	*state = string_format("%s/bpfthr-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	log_redirect(keep_message);
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

int leave_scratch_folder(void **state)
{
	AUTO_FREE char *path = *state;

	log_redirect(NULL);
	buffer__free(&messages);
	return chdir("/") ?: nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
