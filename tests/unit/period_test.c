#include "query/period.h"

#include "base/clock.h"
#include "profile_support.h"
#include "unit.h"

#define HOURS(count) (UINT64_C(3600) * (count))
/* 2024-03-31 00:00 UTC. In the zone below, clocks went from 02:00 to 03:00 an hour later. */
#define MIDNIGHT UINT64_C(1711843200)
#define NOW (MIDNIGHT + HOURS(8))

static struct profile_period parsed(const char *since, const char *until)
{
	struct profile_period period;

	assert_int_equal(period_parse(since, until, NOW * SECOND, &period), 0);
	return period;
}

TEST(every_spelling_names_its_moment)
{
	static const struct {
		const char *text;
		uint64_t seconds;
	} cases[] = {
		{ "now", NOW },
		{ "10m", NOW - 600 },
		{ "-10m", NOW - 600 },
		{ "2 hours ago", NOW - HOURS(2) },
		{ "@1700000000", 1700000000 },
		{ "09:00", MIDNIGHT + HOURS(7) },
		{ "01:30:15", MIDNIGHT + 1815 },
		{ "11:00", MIDNIGHT - HOURS(14) },
		{ "today", MIDNIGHT - HOURS(1) },
		{ "yesterday 09:00", MIDNIGHT - HOURS(16) },
		{ "2024-03-30", MIDNIGHT - HOURS(25) },
		{ "2024-03-31 05:00", MIDNIGHT + HOURS(3) },
		{ "2024-03-31T05:00:00Z", MIDNIGHT + HOURS(5) },
		{ "2024-03-31 05:00-02:00", MIDNIGHT + HOURS(7) },
		{ "2024-03-31 05:00:00 UTC", MIDNIGHT + HOURS(5) },
		{ "2024-03-31 05:00:00 CEST", MIDNIGHT + HOURS(3) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(parsed(cases[i].text, NULL).since, cases[i].seconds * SECOND);
	assert_int_equal(parsed("09:00:00.25", "").since % SECOND, 250 * MILLISECOND);
}

TEST(an_end_with_no_day_follows_its_start)
{
	assert_int_equal(parsed("09:50", "10:10").until, (NOW + 600) * SECOND);
	assert_int_equal(parsed("23:50", "00:10").until, (MIDNIGHT - 3000) * SECOND);
	assert_int_equal(parsed("2024-03-01 03:00", "03:10").until -
				 parsed("2024-03-01 03:00", NULL).since,
			 600 * SECOND);
}

TEST(a_time_in_another_zone_may_be_of_another_day)
{
	assert_int_equal(parsed("21:00-12:00", NULL).since, (MIDNIGHT - HOURS(15)) * SECOND);
	assert_int_equal(parsed("2024-03-30 23:30Z", "23:45Z").until, (MIDNIGHT - 900) * SECOND);
}

TEST(a_zone_name_tells_the_two_passes_of_a_clock_apart)
{
	const uint64_t first = parsed("2023-10-29 00:30Z", NULL).since;

	assert_int_equal(parsed("2023-10-29 02:30 CEST", NULL).since, first);
	assert_int_equal(parsed("2023-10-29 02:30 CET", NULL).since, first + HOURS(1) * SECOND);
	assert_int_equal(parsed("2023-10-29 02:30 CEST", "02:30 CET").until,
			 first + HOURS(1) * SECOND);
	assert_int_equal(parsed("2023-10-29 02:30 CEST", "02:31").until, first + 60 * SECOND);
	assert_int_equal(parsed("2023-10-29 02:30 CET", "02:31").until, first + 3660 * SECOND);
	assert_int_equal(parsed("2023-07-01 12:00 cet", NULL).since,
			 parsed("2023-07-01 11:00Z", NULL).since);
}

TEST(a_time_that_is_no_single_moment_is_refused_with_the_reason)
{
	static const char *const cases[][2] = {
		{ "2023-10-29 02:30", "Add CEST for the first time, or CET for the second" },
		{ "2024-03-31 02:30", "put forward" },
		{ "02:30 EST", "not the local one" },
	};
	struct profile_period period;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(period_parse(cases[i][0], NULL, NOW * SECOND, &period) < 0);
		assert_non_null(strstr(take_messages(), cases[i][1]));
	}
	assert_true(period_parse_range("20m...10m", NOW * SECOND, &period) < 0);
	assert_non_null(strstr(take_messages(), "two dots"));
}

TEST(what_is_no_time_is_named)
{
	static const char *const texts[] = { "10",	   "25:00", "03:12pm", "2024-02-30",
					     "9999-01-01", "@",	    "ago",     "todays" };
	struct profile_period period;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_true(period_parse(texts[i], NULL, NOW * SECOND, &period) < 0);
		assert_non_null(strstr(take_messages(), texts[i]));
	}
	assert_true(period_parse_range("10m..20m", NOW * SECOND, &period) < 0);
	assert_non_null(strstr(take_messages(), "is empty"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_names_its_moment),
		cmocka_unit_test(an_end_with_no_day_follows_its_start),
		cmocka_unit_test(a_time_in_another_zone_may_be_of_another_day),
		cmocka_unit_test(a_zone_name_tells_the_two_passes_of_a_clock_apart),
		cmocka_unit_test(a_time_that_is_no_single_moment_is_refused_with_the_reason),
		cmocka_unit_test(what_is_no_time_is_named),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
