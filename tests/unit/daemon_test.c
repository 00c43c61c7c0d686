/* The daemon's decisions: budgets, retention, and what it takes from clients. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "daemon/address.h"
#include "daemon/archive.h"
#include "daemon/archiver.h"
#include "daemon/budget.h"
#include "daemon/request.h"
#include "profile/format.h"
#include "profile_support.h"
#include "unit.h"

#define HOUR (3600 * SECOND)

static const struct budget_options one_percent = { 10 * MILLISECOND, 100 * MIB };

/* A daemon whose cost is in proportion to its rate. Gives how often `action` was called for. */
static int simulate(struct budget *budget, uint64_t seconds, uint64_t ns_per_sample,
		    uint64_t resident_bytes, enum budget_action action)
{
	int count = 0;

	for (uint64_t i = 0; i < seconds; i++) {
		const struct usage now = { budget->last.time + SECOND,
					   budget->last.cpu_ns + budget->rate_hz * ns_per_sample,
					   resident_bytes };

		count += budget__review(budget, now) == action;
	}
	return count;
}

TEST(the_rate_settles_within_the_budget_and_comes_back)
{
	struct budget budget = budget__begin(one_percent, 99, (struct usage){ 0 });

	assert_int_equal(simulate(&budget, 600, MILLISECOND / 2, 0, BUDGET_RAISE_RATE), 0);
	assert_int_equal(budget.rate_hz, 12);
	simulate(&budget, 600, MICROSECOND, 0, BUDGET_NOTHING);
	assert_int_equal(budget.rate_hz, 99);
	simulate(&budget, 600, SECOND, 0, BUDGET_NOTHING);
	assert_int_equal(budget.rate_hz, 1);
}

TEST(a_short_burst_does_not_lower_the_rate)
{
	struct budget budget = budget__begin(one_percent, 19, (struct usage){ 0 });

	for (int minute = 0; minute < 10; minute++) {
		assert_int_equal(simulate(&budget, 1, 5 * MILLISECOND, 0, BUDGET_LOWER_RATE), 0);
		assert_int_equal(simulate(&budget, 59, MICROSECOND, 0, BUDGET_LOWER_RATE), 0);
	}
}

TEST(caches_are_dropped_at_once_but_ever_less_often)
{
	struct budget budget = budget__begin(one_percent, 19, (struct usage){ 0 });

	assert_int_equal(simulate(&budget, 100, 0, 100 * MIB, BUDGET_DROP_CACHES), 0);
	assert_int_equal(simulate(&budget, 1, 0, 101 * MIB, BUDGET_DROP_CACHES), 1);
	assert_int_equal(simulate(&budget, 600, 0, 101 * MIB, BUDGET_DROP_CACHES), 5);
}

static char *name_for(unsigned hours_ago)
{
	return series_name__format((struct series_name){ (1000 - hours_ago) * HOUR, 1 });
}

static void put_file(const char *name, const char *beginning, unsigned hours_ago)
{
	const struct timespec time = timespec_of(clock_read(CLOCK_REALTIME) - hours_ago * HOUR);
	AUTO_CLOSE int fd = creat(name, 0600);

	assert_int_equal(file_write_all(fd, beginning, strlen(beginning)), 0);
	assert_int_equal(ftruncate(fd, 12 * KIB) ?: futimens(fd, (struct timespec[]){ time, time }),
			 0);
}

/* Of ten files, from 1 to 10 hours old. */
static unsigned survivors(uint64_t max_bytes, uint64_t max_age_ns)
{
	const struct archive_options options = { ".", max_bytes, max_age_ns, -1, -1 };
	struct archive *archive;
	unsigned count = 0;

	for (unsigned hours = 1; hours <= 10; hours++) {
		AUTO_FREE char *name = name_for(hours);

		put_file(name, FORMAT_MAGIC, hours);
	}
	assert_int_equal(archive__open(&options, &archive), 0);
	archive__prune(archive);
	for (unsigned hours = 1; hours <= 10; hours++) {
		AUTO_FREE char *name = name_for(hours);

		if (access(name, F_OK) == 0)
			assert_int_equal(++count, hours);
	}
	assert_int_equal(archive__status(archive).files, count);
	assert_int_equal(archive__status(archive).deleted_files, 10 - count);
	archive__close(archive);
	return count;
}

TEST(limits_delete_the_oldest_files_and_only_the_daemons)
{
	AUTO_FREE char *impostor = name_for(50);
	AUTO_FREE char *link = name_for(51);

	put_file("saved.data", FORMAT_MAGIC, 50);
	put_file(impostor, "someone else's", 50);
	assert_int_equal(symlink("saved.data", link), 0);
	assert_int_equal(survivors(GIB, 20 * HOUR), 10);
	assert_int_equal(survivors(GIB, 4 * HOUR + HOUR / 2), 4);
	assert_int_equal(survivors(96 * KIB, 20 * HOUR), 6);
	assert_int_equal(survivors(GIB, SECOND), 0);
	assert_int_equal(access(impostor, F_OK) ?: access(link, F_OK), 0);
}

/* Gives the descriptor of a new file with just a profile's first bytes. */
static int begin_file(struct archive *archive, const char *name)
{
	const int fd = archive__create(archive, name);

	assert_int_equal(file_write_all(fd, FORMAT_MAGIC, strlen(FORMAT_MAGIC)), 0);
	return fd;
}

static void add_file(struct archive *archive, unsigned number)
{
	AUTO_FREE char *name = name_for(number);
	AUTO_CLOSE int fd = begin_file(archive, name);

	assert_int_equal(archive__add(archive, name, fd), 0);
	archive__prune(archive);
}

static void put_file_in(const char *folder, unsigned hours_ago)
{
	AUTO_FREE char *name = name_for(hours_ago);
	AUTO_FREE char *path = string_format("%s/%s", folder, name);

	put_file(path, FORMAT_MAGIC, hours_ago);
}

TEST(limits_cover_a_folder_that_takes_the_place_of_the_first)
{
	const struct archive_options options = { "place", GIB, 5 * HOUR, -1, -1 };
	AUTO_FREE char *open_name = name_for(1);
	struct archive *archive;

	assert_int_equal(archive__open(&options, &archive), 0);
	add_file(archive, 2);
	AUTO_CLOSE int open_file = begin_file(archive, open_name);

	assert_int_equal(rename("place", "away") ?: mkdir("place", 0700), 0);
	put_file_in("place", 9);
	put_file_in("place", 3);
	put_file_in("place", 1); /* As a copy of the folder would have. */
	add_file(archive, 0);
	assert_int_equal(archive__add(archive, open_name, open_file), 0);
	assert_int_equal(archive__status(archive).deleted_files, 1);
	assert_int_equal(archive__status(archive).files, 3);
	assert_int_equal(archive__status(archive).bytes, (12 + 12 + 4) * KIB);
	archive__close(archive);
}

static time_t wall_clock_step, time_asleep;

/* In place of the C library's, whose parameters have reserved names. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
	const int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME)
		time->tv_sec += time_asleep + (clock == CLOCK_REALTIME ? wall_clock_step : 0);
	return result;
}

TEST(files_age_with_time_and_not_with_a_step_of_the_clock)
{
	const struct archive_options options = { "stepped", GIB, 5 * HOUR, -1, -1 };
	struct archive *archive;

	assert_int_equal(mkdir("stepped", 0700), 0);
	put_file_in("stepped", 4);
	assert_int_equal(archive__open(&options, &archive), 0);
	add_file(archive, 0);
	wall_clock_step = 1000 * HOUR / SECOND;
	archive__prune(archive);
	wall_clock_step = 0;
	assert_int_equal(archive__status(archive).files, 2);
	time_asleep = 2 * HOUR / SECOND;
	archive__prune(archive);
	time_asleep = 0;
	assert_int_equal(archive__status(archive).files, 1);
	archive__close(archive);
}

TEST(a_tiny_file_counts_as_a_block)
{
	const struct archive_options options = { "tiny", 16 * KIB, HOUR, -1, -1 };
	struct archive *archive;

	assert_int_equal(archive__open(&options, &archive), 0);
	for (unsigned number = 0; number < 5; number++)
		add_file(archive, number);
	assert_int_equal(archive__status(archive).files, 3);
	archive__close(archive);
}

TEST(a_folder_has_one_daemon_even_after_it_was_deleted)
{
	const struct archive_options options = { "new/folder/", 0, HOUR, -1, -1 };
	struct archive *first, *second;

	assert_int_equal(archive__open(&options, &first), 0);
	assert_int_equal(rmdir("new/folder"), 0);
	assert_int_equal(close(archive__create(first, "file")), 0);
	assert_int_equal(access("new/folder/file", F_OK), 0);
	assert_int_equal(archive__open(&options, &second), ARCHIVE_TAKEN);
	assert_non_null(strstr(take_messages(), "another bpfthr daemon"));
	archive__close(first);
	assert_int_equal(archive__open(&options, &second), 0);
	archive__close(second);
}

TEST(a_file_that_was_never_written_is_neither_pushed_nor_missed)
{
	const struct archive_options options = { "unused", GIB, HOUR, -1, -1 };
	union address address;

	assert_true(address__parse("0", &address));
	AUTO_CLOSE int server = address__listen(&address);
	AUTO_FREE char *url = string_format("http://127.0.0.1:%u", ntohs(address.v4.sin_port));
	const struct push_options push = { .servers[PUSH_OTLP].url = url };
	struct push_counters counters;
	struct archive *archive;
	struct pusher *pusher;
	struct archiver *archiver;

	assert_true(server >= 0);
	assert_int_equal(archive__open(&options, &archive), 0);
	assert_int_equal(pusher__new(&push, options.path, &pusher), 0);
	assert_int_equal(archiver__new(archive, options.path, pusher, &archiver), 0);
	archiver__free(archiver);
	assert_true(pusher__counters(pusher, PUSH_OTLP, &counters));
	assert_int_equal(counters.waiting_files + counters.dropped_files, 0);
	pusher__free(pusher);
	archive__close(archive);
	/* This fails if a mark is left. */
	assert_int_equal(rmdir("unused/unsent/otlp"), 0);
}

TEST(only_loopback_addresses_and_hosts_count_as_such)
{
	const char *const near[] = { "80", ":80", "localhost:80", "127.9.9.9:80", "[::1]:80" };
	const char *const far[] = { "0.0.0.0:80", "[::]:80", "192.0.2.1:80", "[2001:db8::1]:0" };
	const char *const bad[] = { "", "localhost", "1.2.3.4:65536", "::1:80", "example.org:80" };
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(near); i++)
		assert_true(address__parse(near[i], &address) && address__is_loopback(&address));
	for (size_t i = 0; i < ARRAY_SIZE(far); i++)
		assert_true(address__parse(far[i], &address) && !address__is_loopback(&address));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(address__parse(bad[i], &address));
	assert_true(host_is_loopback("[::1]") && host_is_loopback("LocalHost"));
	assert_false(host_is_loopback("127.0.0.1.example.org:80") ||
		     host_is_loopback("localhost.org"));
}

static bool is_accepted(const char *key, const char *value, size_t value_size)
{
	AUTO(request__free) struct request request = { 0 };

	request__add(&request, key, strlen(key), value, value_size);
	return !request.problem;
}

TEST(parameters_reach_only_the_filters)
{
	AUTO(request__free) struct request request = { 0 };

	request__add(&request, "comm", 4, "x -o out", 8);
	assert_int_equal(request.options.count, 1);
	assert_string_equal(request.options.items[0], "--comm=x -o out");
	assert_true(is_accepted("seconds", "300", 3) && is_accepted("since", NULL, 0));
	assert_false(is_accepted("output", "x", 1) || is_accepted("measure", "help", 4));
	assert_false(is_accepted("seconds", "301", 3) || is_accepted("seconds", "0", 1));
	assert_true(is_accepted("all-frames", NULL, 0) && !is_accepted("all-frames", "x", 1));
	assert_false(is_accepted("comm", "a\0b", 3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rate_settles_within_the_budget_and_comes_back),
		cmocka_unit_test(a_short_burst_does_not_lower_the_rate),
		cmocka_unit_test(caches_are_dropped_at_once_but_ever_less_often),
		cmocka_unit_test(limits_delete_the_oldest_files_and_only_the_daemons),
		cmocka_unit_test(limits_cover_a_folder_that_takes_the_place_of_the_first),
		cmocka_unit_test(files_age_with_time_and_not_with_a_step_of_the_clock),
		cmocka_unit_test(a_tiny_file_counts_as_a_block),
		cmocka_unit_test(a_folder_has_one_daemon_even_after_it_was_deleted),
		cmocka_unit_test(a_file_that_was_never_written_is_neither_pushed_nor_missed),
		cmocka_unit_test(only_loopback_addresses_and_hosts_count_as_such),
		cmocka_unit_test(parameters_reach_only_the_filters),
	};

	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
