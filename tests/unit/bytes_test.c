/* Buffers, the cursors that read them back, and vectors. */
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"
#include "unit.h"

TEST(numbers_come_back_around_every_power_of_two)
{
	for (int bit = 0; bit < 64; bit++)
		for (int nearby = -1; nearby <= 1; nearby++) {
			const uint64_t value = (UINT64_C(1) << bit) + nearby;
			AUTO(buffer__free) struct buffer buffer = { 0 };

			buffer__add_uleb(&buffer, value);
			buffer__add_sleb(&buffer, (int64_t)value);
			buffer__add_sleb(&buffer, (int64_t)-value);
			buffer__add_number(&buffer, value, 4);
			struct cursor cursor = cursor__over(buffer.bytes, buffer.size);

			assert_int_equal(cursor__uleb(&cursor), value);
			assert_int_equal(cursor__sleb(&cursor), value);
			assert_int_equal(cursor__sleb(&cursor), -value);
			assert_int_equal(cursor__u32(&cursor), (uint32_t)value);
			assert_true(!cursor.failed && cursor__left(&cursor) == 0);
		}
}

TEST(leb128_is_that_of_dwarf)
{
	struct cursor cursor = cursor__over("\xb9\x64\xff\x7e", 4);

	assert_int_equal(cursor__uleb(&cursor), 12857);
	assert_int_equal(cursor__sleb(&cursor), -129);
}

TEST(a_read_past_the_end_fails_for_good)
{
	struct cursor cursor = cursor__over("\1\2\3", 3);

	assert_int_equal(cursor__u16(&cursor), 0x0201);
	assert_int_equal(cursor__u16(&cursor), 0);
	cursor__seek(&cursor, 0);
	assert_int_equal(cursor__u8(&cursor), 0);
	assert_true(cursor.failed);
}

TEST(unfinished_and_oversized_items_fail)
{
	static const char endless[] = "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01";
	struct cursor number = cursor__over(endless, sizeof(endless));
	struct cursor string = cursor__over("abc", 3);
	struct cursor whole = cursor__over("abc", 3);

	assert_int_equal(cursor__uleb(&number), 0);
	assert_string_equal(cursor__string(&string), "");
	cursor__u8(&whole);
	assert_true(cursor__slice(&whole, UINT64_MAX).failed);
	assert_true(number.failed && string.failed && whole.failed);
}

TEST(formatted_text_may_have_any_length)
{
	for (int width = 120; width < 140; width++) {
		AUTO(buffer__free) struct buffer buffer = { 0 };

		buffer__format(&buffer, "%*d", width, 7);
		buffer__add_string(&buffer, "!");
		assert_string_equal(buffer__string(&buffer) + width - 1, "7!");
	}
}

TEST(a_vector_can_push_its_own_item_and_zeroes_what_it_regains)
{
	VECTOR(int) numbers = { 0 };

	vector_push(&numbers, 1);
	while (numbers.count < 100)
		vector_push(&numbers, *vector_last(&numbers) + 1);
	assert_int_equal(*vector_last(&numbers), 100);
	vector_resize(&numbers, 1);
	vector_resize(&numbers, 2);
	assert_int_equal(numbers.items[1], 0);
	vector_free(&numbers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_come_back_around_every_power_of_two),
		cmocka_unit_test(leb128_is_that_of_dwarf),
		cmocka_unit_test(a_read_past_the_end_fails_for_good),
		cmocka_unit_test(unfinished_and_oversized_items_fail),
		cmocka_unit_test(formatted_text_may_have_any_length),
		cmocka_unit_test(a_vector_can_push_its_own_item_and_zeroes_what_it_regains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
