/* Untrusted text, and quantities. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "unit.h"

#define REPLACED "\xef\xbf\xbd"

static void assert_becomes(void (*add)(struct buffer *, const char *), const char *text,
			   const char *expected)
{
	AUTO(buffer__free) struct buffer out = { 0 };

	add(&out, text);
	assert_string_equal(buffer__string(&out), expected);
}

TEST(valid_characters_are_kept)
{
	assert_becomes(text_add_valid, "a\n\u00e9\u20ac\U0010ffff", "a\n\u00e9\u20ac\U0010ffff");
}

TEST(each_invalid_byte_is_replaced)
{
	assert_becomes(text_add_valid, "\xc0\x80", REPLACED REPLACED);
	assert_becomes(text_add_valid, "\xed\xa0\x80", REPLACED REPLACED REPLACED);
	assert_becomes(text_add_valid, "\xf4\x90\x80\x80", REPLACED REPLACED REPLACED REPLACED);
	assert_becomes(text_add_valid, "a\xe2\x82", "a" REPLACED REPLACED);
}

TEST(terminals_get_no_controls)
{
	assert_becomes(text_add_printable, "\033[2J\n\xff\xc2\x9b\u2028\u00e9",
		       "\\x1b[2J\\x0a\\xff\\u009b\\u2028\u00e9");
	assert_becomes(text_add_printable, "\u061c\u200e\u200f", "\\u061c\\u200e\\u200f");
}

TEST(json_cannot_leave_its_string_or_its_script)
{
	assert_becomes(text_add_json, "\"\\\n</script><!--a<b",
		       "\"\\\"\\\\\\u000a\\u003c/script>\\u003c!--a<b\"");
	assert_becomes(text_add_json, NULL, "null");
}

static void assert_parses(bool (*parse)(const char *, uint64_t *), const char *text,
			  uint64_t expected)
{
	uint64_t value = 0;

	assert_true(parse(text, &value));
	assert_int_equal(value, expected);
}

TEST(quantities_are_read_as_people_write_them)
{
	assert_parses(units_parse_count, "18446744073709551615", UINT64_MAX);
	assert_parses(units_parse_duration, "10", 10 * SECOND);
	assert_parses(units_parse_duration, "6.3s", 6300 * MILLISECOND);
	assert_parses(units_parse_duration, "200ms", 200 * MILLISECOND);
	assert_parses(units_parse_duration, "1h30m", 5400 * SECOND);
	assert_parses(units_parse_duration, "1d 12h", 129600 * SECOND);
	assert_parses(units_parse_duration, "2w", 1209600 * SECOND);
	assert_parses(units_parse_duration, "5Min", 300 * SECOND);
	assert_parses(units_parse_size, "4096", 4096);
	assert_parses(units_parse_size, "1.5G", 1536 * MIB);
	assert_parses(units_parse_size, "10 MiB", 10 * MIB);
}

TEST(what_is_no_quantity_is_refused)
{
	static const char *const texts[] = { "",   "-1",   "+1",   " 1",
					     "1x", "1e3",  "0x10", "1.",
					     "s",  "1h30", "nan",  "18446744073709551616" };
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_false(units_parse_count(texts[i], &value));
		assert_false(units_parse_duration(texts[i], &value));
		assert_false(units_parse_size(texts[i], &value));
	}
}

TEST(quantities_are_shown_briefly)
{
	assert_string_equal(units_count(1002003).text, "1,002,003");
	assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(units_duration(850 * MILLISECOND).text, "850 ms");
	assert_string_equal(units_duration(7500 * SECOND).text, "2h05m");
	assert_string_equal(units_size(1536 * KIB).text, "1.5 MiB");
}

TEST(only_all_is_a_hundred_percent_and_only_none_is_zero)
{
	assert_string_equal(units_share(7, 7).text, "100%");
	assert_string_equal(units_share(999999, 1000000).text, "99.9%");
	assert_string_equal(units_share(1, 1000000).text, "<0.1%");
	assert_string_equal(units_share(0, 0).text, "0%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(valid_characters_are_kept),
		cmocka_unit_test(each_invalid_byte_is_replaced),
		cmocka_unit_test(terminals_get_no_controls),
		cmocka_unit_test(json_cannot_leave_its_string_or_its_script),
		cmocka_unit_test(quantities_are_read_as_people_write_them),
		cmocka_unit_test(what_is_no_quantity_is_refused),
		cmocka_unit_test(quantities_are_shown_briefly),
		cmocka_unit_test(only_all_is_a_hundred_percent_and_only_none_is_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
