#include "base/string_pool.h"
#include "base/table.h"
#include "unit.h"

TEST(an_empty_table_holds_nothing)
{
	struct table table = { 0 };

	table__remove(&table, 1, 2);
	assert_int_equal(table__get(&table, 1, 2), 0);
	assert_null(table__next(&table, NULL));
}

TEST(random_changes_agree_with_an_array)
{
	enum {
		SIDE = 24
	};
	uint64_t expected[SIDE][SIDE] = { 0 };
	AUTO(table__free) struct table table = { 0 };
	unsigned seed = 1;

	for (uint64_t step = 1; step <= 50000; step++) {
		const int row = rand_r(&seed) % SIDE, column = rand_r(&seed) % SIDE;

		assert_int_equal(table__get(&table, row, column), expected[row][column]);
		expected[row][column] = rand_r(&seed) % 3 ? step : 0;
		if (expected[row][column])
			table__put(&table, row, column, step);
		else
			table__remove(&table, row, column);
	}
	size_t visited = 0;

	table_for_each(entry, &table) {
		assert_int_equal(entry->value, expected[entry->key1][entry->key2]);
		visited++;
	}
	assert_int_equal(visited, table.count);
}

TEST(equal_strings_share_a_number)
{
	AUTO(string_pool__free) struct string_pool pool = { 0 };

	assert_int_equal(string_pool__intern(&pool, "main"), 1);
	assert_int_equal(string_pool__intern(&pool, "mai"), 2);
	assert_int_equal(string_pool__intern_n(&pool, "mainly", 4), 1);
	assert_int_equal(string_pool__intern_n(&pool, "mai\0n", 5), 2);
	assert_int_equal(string_pool__intern(&pool, ""), 0);
	assert_int_equal(string_pool__intern(&pool, NULL), 0);
	assert_string_equal(string_pool__get(&pool, 0), "");
}

TEST(pooled_strings_stay_in_place_as_the_pool_grows)
{
	AUTO(string_pool__free) struct string_pool pool = { 0 };
	const char *first = string_pool__keep(&pool, "first");

	for (int i = 0; i < 1000; i++) {
		AUTO_FREE char *text = string_format("%d", i);

		assert_string_equal(string_pool__keep(&pool, text), text);
	}
	assert_ptr_equal(string_pool__keep(&pool, "first"), first);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_table_holds_nothing),
		cmocka_unit_test(random_changes_agree_with_an_array),
		cmocka_unit_test(equal_strings_share_a_number),
		cmocka_unit_test(pooled_strings_stay_in_place_as_the_pool_grows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
