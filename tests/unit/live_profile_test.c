/* The recorder's part is played by a writer, so that hours of processes pass in a moment. */
#include "base/clock.h"
#include "unit.h"
#include "view/top/live_profile.h"

enum {
	BATCHES = 30,
	PROCESSES_IN_BATCH = 1000
};

static struct profile_writer *writer_on(int fd, uint64_t time)
{
	return profile_writer__new(fd, &(struct profile_recording){ .id = 1, .rate_hz = 1000 },
				   time, SECOND);
}

/* One that has its own function, is sampled once, and has exited. Returns its location. */
static uint32_t add_process(struct profile_writer *writer, int32_t pid, uint64_t time)
{
	const uint32_t module = profile_writer__add_module(
		writer, &(struct profile_module){ .kind = MODULE_FILE, .path = "/app" });
	const uint32_t location = profile_writer__add_location(writer, module, pid);

	profile_writer__set_process(
		writer, pid, &(struct profile_process){ .pid = pid, .start = time, .end = time });
	profile_writer__set_thread(
		writer, pid,
		&(struct profile_thread){ .process = pid, .tid = pid, .start = time, .end = time });
	profile_writer__add_sample(
		writer,
		&(struct profile_sample){
			.time = time,
			.value = MILLISECOND,
			.context = profile_writer__add_context(
				writer,
				&(struct profile_context){ .thread = pid, .pid = pid, .tid = pid }),
			.stack = profile_writer__intern_stack(writer, STACK_WHOLE, &location, 1) });
	return location;
}

static const struct live_state *advance(struct live_profile *live, struct profile_writer *writer,
					uint64_t time)
{
	profile_writer__advance(writer, time, &(struct profile_counters){ 0 });
	profile_writer__flush(writer);
	return live_profile__update(live);
}

static void close_file(struct live_profile *live, struct profile_writer *writer)
{
	const struct profile_totals totals = profile_writer__close(writer);

	live_profile__file_closed(&totals, live);
}

/* Of the rows with that name, or of all for NULL. */
static uint64_t cpu_ns_on(const struct live_state *top, enum board board, const char *name)
{
	uint64_t ns = 0;

	table_for_each(entry, &top->events.items->rows) {
		const struct board_row *row = table_entry__pointer(entry);

		if (row->board == board && (!name || strcmp(row->name, name) == 0))
			ns += so_far(row->self);
	}
	return ns;
}

TEST(rows_level_off_and_no_time_is_dropped)
{
	struct live_profile *live;
	size_t files = 1;
	int32_t pid = 0;

	assert_int_equal(live_profile__new(&(struct live_options){ 0 }, &live), 0);
	struct profile_writer *writer = writer_on(live_profile__take_file(live), SECOND);

	for (uint64_t time = 2 * SECOND; pid < BATCHES * PROCESSES_IN_BATCH; time += SECOND) {
		const int next = live_profile__take_file(live);

		if (next >= 0) {
			close_file(live, writer);
			writer = writer_on(next, time - SECOND);
			files++;
		}
		for (int i = 0; i < PROCESSES_IN_BATCH; i++)
			add_process(writer, ++pid, time);
		advance(live, writer, time);
	}
	close_file(live, writer);
	live_profile__end(live);
	const struct live_state *top = live_profile__update(live);

	assert_true(files > 3);
	assert_in_range(top->events.items->rows.count, 12000, 12010);
	assert_int_equal(top->samples, pid);
	for (enum board board = 0; board < BOARD_CALLERS; board++)
		assert_int_equal(cpu_ns_on(top, board, NULL), pid * MILLISECOND);
	live_profile__free(live);
}

TEST(a_name_that_comes_late_takes_over_its_samples)
{
	struct live_profile *live;

	assert_int_equal(live_profile__new(&(struct live_options){ 0 }, &live), 0);
	struct profile_writer *writer = writer_on(live_profile__take_file(live), SECOND);
	const uint32_t location = add_process(writer, 0x40, 2 * SECOND);

	assert_int_equal(cpu_ns_on(advance(live, writer, 2 * SECOND), BOARD_FUNCTIONS, "app+0x40"),
			 MILLISECOND);
	profile_writer__name_location(writer, location, 0x40,
				      &(struct profile_frame){ .symbol = "work" }, 1);
	close_file(live, writer);
	live_profile__end(live);
	const struct live_state *top = live_profile__update(live);

	assert_int_equal(cpu_ns_on(top, BOARD_FUNCTIONS, "work"), MILLISECOND);
	assert_int_equal(cpu_ns_on(top, BOARD_FUNCTIONS, NULL), MILLISECOND);
	live_profile__free(live);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_level_off_and_no_time_is_dropped),
		cmocka_unit_test(a_name_that_comes_late_takes_over_its_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
