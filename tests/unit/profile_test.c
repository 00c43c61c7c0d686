/* What the writer is given, the reader gives back. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "profile/format.h"
#include "profile_support.h"
#include "unit.h"

static struct profile_writer *new_writer(int fd)
{
	return profile_writer__new(fd, &(struct profile_recording){ .id = 1 }, SECOND, END_OF_TIME);
}

static struct profile *load(const char *path)
{
	struct profile *profile = NULL;

	assert_int_equal(profile__load(path, (struct profile_period){ 0 }, &profile), 0);
	assert_string_equal(take_messages(), "");
	return profile;
}

static struct profile *close_and_load(struct profile_writer *writer)
{
	assert_int_equal(profile_writer__close(writer).error, 0);
	return load("p");
}

TEST(random_profiles_come_back_as_written)
{
	for (unsigned seed = 0; seed < 12; seed++) {
		const struct test_file file = {
			9, SECOND, 5000 * SECOND, 1 << (seed + 4), seed % 2 ? 1 << seed : 0, seed
		};
		AUTO(buffer__free) struct buffer expected = { 0 };
		const struct profile_totals totals = write_test_file("p", &file, &expected);
		struct profile *profile = load("p");
		AUTO_FREE char *found = describe_samples(profile);

		assert_true(strcmp(found, buffer__string(&expected)) == 0);
		assert_true(profile->finished);
		assert_int_equal(profile->sample_count, totals.samples);
		assert_int_equal(profile->wait_count, file.samples - totals.samples);
		assert_int_equal(profile->file_bytes, totals.bytes);
		assert_int_equal(profile->counters.seen_samples, file.samples);
		assert_int_equal(profile->end - profile->start, file.samples * MILLISECOND);
		assert_string_equal(profile->recording.host, "host");
		profile__free(profile);
	}
}

TEST(equal_stacks_get_equal_ids_and_frames_are_counted)
{
	struct profile_writer *writer = new_writer(creat("p", 0600));
	const uint32_t named = profile_writer__add_location(writer, 0, 1);
	const uint32_t frames[] = { named, profile_writer__add_location(writer, 0, 2), named };
	const uint32_t whole = profile_writer__intern_stack(writer, STACK_WHOLE, frames, 3);
	const uint32_t outer = profile_writer__intern_stack(writer, STACK_WHOLE, frames + 1, 2);
	const uint32_t cut = profile_writer__intern_stack(writer, STACK_COPY_LIMIT, frames, 3);

	assert_true(whole != outer && whole != cut && outer != cut);
	assert_int_equal(profile_writer__intern_stack(writer, STACK_WHOLE, frames, 3), whole);
	assert_int_equal(profile_writer__intern_stack(writer, STACK_WHOLE, frames + 1, 2), outer);
	profile_writer__add_sample(writer, &(struct profile_sample){ .stack = cut });
	profile_writer__add_sample(writer, &(struct profile_sample){ .stack = outer });
	profile_writer__name_location(writer, named, 0, &(struct profile_frame){ .symbol = "f" },
				      1);
	const struct profile_totals totals = profile_writer__close(writer);

	assert_int_equal(totals.frames, 5);
	assert_int_equal(totals.named_frames, 3);
	assert_int_equal(totals.samples_by_end[STACK_COPY_LIMIT], 1);
}

TEST(later_records_replace_earlier_ones_and_undefined_refs_are_unknown)
{
	struct profile_writer *writer = new_writer(creat("p", 0600));
	const uint32_t location = profile_writer__add_location(writer, 0, 0x500);

	profile_writer__add_context(writer, &(struct profile_context){ 5, 6, 7, 1, 2, NULL });
	profile_writer__set_thread(writer, 5, &(struct profile_thread){ 8, 2, .comm = "old" });
	profile_writer__name_location(writer, location, 0, &(struct profile_frame){ .symbol = "f" },
				      1);
	profile_writer__add_note(writer, "advice");
	profile_writer__flush(writer);
	profile_writer__add_note(writer, "advice");
	profile_writer__set_thread(writer, 5, &(struct profile_thread){ 8, 2, .comm = "new" });
	profile_writer__name_location(writer, location, 0x480, NULL, 0);
	struct profile *profile = close_and_load(writer);
	const struct profile_context *context = &profile->contexts.items[1];
	const struct profile_thread *thread = &profile->threads.items[context->thread];

	assert_string_equal(thread->comm, "new");
	assert_int_equal(profile->processes.items[thread->process].pid, UNKNOWN_ID);
	assert_string_equal(profile->programs.items[context->program].exe, "");
	assert_ptr_equal(profile->cgroups.items[context->cgroup].path, context->comm);
	assert_int_equal(profile->locations.items[location].frame_count, 0);
	assert_int_equal(profile->locations.items[location].function_start, 0x480);
	assert_int_equal(profile->notes.count, 1);
	profile__free(profile);
}

TEST(what_is_past_the_limits_is_cut_so_that_the_file_still_opens)
{
	struct profile_writer *writer = new_writer(creat("p", 0600));
	AUTO_FREE char *text = memset(memory_new(MIB, 1), 'x', MIB - 1);
	AUTO_FREE uint32_t *stack = memory_new(MAX_STACK_DEPTH + 1, sizeof(*stack));
	AUTO_FREE struct profile_frame *frames = memory_new(MAX_INLINE_DEPTH + 1, sizeof(*frames));

	frames[MAX_INLINE_DEPTH].symbol = text;
	profile_writer__name_location(writer, profile_writer__add_location(writer, 0, 1), 0, frames,
				      MAX_INLINE_DEPTH + 1);
	profile_writer__intern_stack(writer, STACK_WHOLE, stack, MAX_STACK_DEPTH + 1);
	/* These compress far better than a reader allows. */
	for (profile_ref ref = 1; ref < 100; ref++)
		profile_writer__set_program(
			writer, ref,
			&(struct profile_program){ 0, text, text, .arguments_size = MIB });
	struct profile *profile = close_and_load(writer);

	assert_int_equal(strlen(vector_last(&profile->frames)->symbol), MAX_TEXT_SIZE);
	assert_int_equal(profile->locations.items[1].frame_count, MAX_INLINE_DEPTH);
	assert_int_equal(vector_last(&profile->stacks)->end, STACK_DEPTH_LIMIT);
	assert_int_equal(vector_last(&profile->programs)->arguments_size, MAX_ARGUMENTS_SIZE);
	profile__free(profile);
}

struct order {
	uint64_t time, count;
};

static int check_order(const struct profile_sample *sample, void *closure)
{
	struct order *order = closure;

	assert_true(sample->time >= order->time);
	*order = (struct order){ sample->time, order->count + 1 };
	return 0;
}

TEST(samples_in_any_order_are_visited_by_time)
{
	struct profile_writer *writer = new_writer(creat("p", 0600));
	struct order order = { 0 };
	unsigned random = 1;

	for (uint64_t i = 0; i < 5000; i++) {
		const uint64_t lag = rand_r(&random) % (i % 97 ? 300 : 100000);

		profile_writer__add_sample(writer,
					   &(struct profile_sample){ .time = SECOND + i - lag });
		if (i % 100 == 0)
			profile_writer__flush(writer);
	}
	struct profile *profile = close_and_load(writer);

	assert_int_equal(profile__visit_by_time(profile, check_order, &order), 0);
	assert_int_equal(order.count, 5000);
	profile__free(profile);
}

static int sum_by_event(const struct profile_sample *sample, void *sums)
{
	((uint64_t *)sums)[sample->event] += sample->value;
	return 0;
}

TEST(events_keep_their_units_and_their_own_totals)
{
	const struct profile_event events[] = { { "page-faults", UNIT_COUNT, .period = 10 },
						{ "cpu-clock", UNIT_NANOSECONDS, .rate_hz = 99 } };
	struct profile_writer *writer = profile_writer__new(
		creat("p", 0600), &(struct profile_recording){ .events = events, .event_count = 2 },
		SECOND, END_OF_TIME);
	const struct profile_frame frame = { .symbol = "f" };
	uint64_t sums[FIRST_EVENT + 2] = { 0 };

	profile_writer__name_location(writer, profile_writer__add_location(writer, 0, 1), 0, &frame,
				      1);
	for (uint32_t i = 0; i < 5; i++)
		profile_writer__add_sample(
			writer,
			&(struct profile_sample){ .value = i % 2 ? 700 : 10, .event = i % 2 });
	profile_writer__add_sample(writer, &(struct profile_sample){ .value = 9, .off_cpu = true });
	const struct profile_totals totals = profile_writer__close(writer);
	struct profile *profile = load("p");

	assert_int_equal(totals.cpu_ns, 1400);
	assert_int_equal(totals.by_event[0].samples, 3);
	assert_int_equal(totals.by_event[0].value, 30);
	assert_int_equal(profile->events.count, ARRAY_SIZE(sums));
	assert_string_equal(profile->events.items[FIRST_EVENT].name, "page-faults");
	assert_int_equal(profile->events.items[FIRST_EVENT].unit, UNIT_COUNT);
	assert_int_equal(profile->events.items[FIRST_EVENT].period, 10);
	assert_int_equal(vector_last(&profile->events)->rate_hz, 99);
	assert_int_equal(profile__visit(profile, sum_by_event, sums), 0);
	assert_memory_equal(sums, ((uint64_t[]){ 9, 30, 1400 }), sizeof(sums));
	profile__free(profile);
}

static int keep_sample(const struct profile_sample *sample, void *kept)
{
	*(struct profile_sample *)kept = *sample;
	return 0;
}

TEST(a_period_takes_its_part_of_a_longer_wait)
{
	const struct profile_recording recording = { .unix_offset_ns = 1000 };
	struct profile_writer *writer =
		profile_writer__new(creat("p", 0600), &recording, 100, END_OF_TIME);
	struct profile_sample sample = { 100, 1800, .off_cpu = true, .wait.ns = 900 };
	struct profile *profile;

	profile_writer__add_sample(writer, &sample);
	profile_writer__advance(writer, 1000, &(struct profile_counters){ 0 });
	profile_writer__close(writer);
	assert_int_equal(profile__load("p", (struct profile_period){ 1400, 1700 }, &profile), 0);
	assert_int_equal(profile__visit(profile, keep_sample, &sample), 0);
	assert_int_equal(sample.time, 400);
	assert_int_equal(sample.wait.ns, 300);
	assert_int_equal(sample.value, 600);
	profile__free(profile);
}

TEST(a_follower_sees_each_sample_once)
{
	const int fd = memfd_create("profile", 0);
	struct profile *profile = profile__follow(dup(fd));
	struct order order = { 0 };

	assert_int_equal(profile__catch_up(profile, check_order, &order), 0);
	struct profile_writer *writer = new_writer(fd);

	for (uint32_t i = 1; i <= 3; i++) {
		const uint32_t location = profile_writer__add_location(writer, 0, i);
		const uint32_t stack =
			profile_writer__intern_stack(writer, STACK_WHOLE, &location, 1);

		profile_writer__add_sample(writer, &(struct profile_sample){ i, .stack = stack });
		profile_writer__flush(writer);
		assert_int_equal(profile__catch_up(profile, check_order, &order), 0);
		assert_int_equal(order.count, i);
		assert_int_equal(profile->locations.count, i + 1);
	}
	profile_writer__close(writer);
	assert_int_equal(profile__catch_up(profile, check_order, &order), 0);
	assert_true(profile->finished);
	profile__free(profile);
}

TEST(a_full_disk_is_reported_with_the_samples_that_it_cost)
{
	struct profile_writer *writer = new_writer(open("/dev/full", O_WRONLY));

	profile_writer__add_sample(writer, &(struct profile_sample){ 0 });
	const struct profile_totals totals = profile_writer__close(writer);

	assert_int_equal(totals.error, -ENOSPC);
	assert_int_equal(totals.unwritten_samples, 1);
}

static void *copy_to_file(void *pipe_end)
{
	AUTO(buffer__free) struct buffer bytes = { 0 };
	AUTO_CLOSE int out = creat("p", 0600);

	if (file_read_all(*(int *)pipe_end, GIB, &bytes) == 0)
		file_write_all(out, bytes.bytes, bytes.size);
	return NULL;
}

TEST(a_stalled_disk_costs_counted_samples_and_not_memory)
{
	unsigned random = 1;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	struct profile_writer *writer = new_writer(ends[1]);

	while (profile_writer__totals(writer).unwritten_samples < 100)
		profile_writer__add_sample(
			writer,
			&(struct profile_sample){ (uint64_t)rand_r(&random) << 30,
						  .value = (uint64_t)rand_r(&random) << 30 });
	const pthread_t disk = thread_start("disk", copy_to_file, &ends[0]);
	const struct profile_totals totals = profile_writer__close(writer);

	pthread_join(disk, NULL);
	close(ends[0]);
	struct profile *profile = load("p");

	assert_int_equal(totals.error, 0);
	assert_int_equal(profile->counters.lost[LOSS_SAMPLE_UNWRITTEN], 100);
	assert_int_equal(profile->sample_count + 100, totals.samples);
	profile__free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_profiles_come_back_as_written),
		cmocka_unit_test(equal_stacks_get_equal_ids_and_frames_are_counted),
		cmocka_unit_test(later_records_replace_earlier_ones_and_undefined_refs_are_unknown),
		cmocka_unit_test(what_is_past_the_limits_is_cut_so_that_the_file_still_opens),
		cmocka_unit_test(samples_in_any_order_are_visited_by_time),
		cmocka_unit_test(a_period_takes_its_part_of_a_longer_wait),
		cmocka_unit_test(events_keep_their_units_and_their_own_totals),
		cmocka_unit_test(a_follower_sees_each_sample_once),
		cmocka_unit_test(a_full_disk_is_reported_with_the_samples_that_it_cost),
		cmocka_unit_test(a_stalled_disk_costs_counted_samples_and_not_memory),
	};

	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
