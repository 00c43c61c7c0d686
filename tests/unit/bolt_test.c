/* Databases of tiny pages. The live tests read those that containerd writes. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "container/bolt.h"
#include "unit.h"

enum {
	PAGE = 256,
	BRANCH = 1,
	LEAF = 2
};

struct entry {
	const char *key;
	const void *value;
	size_t value_size;
	bool is_bucket;
	uint64_t child;
};

static void add_header(struct buffer *out, uint64_t page, uint16_t kind, uint16_t count)
{
	buffer__add_number(out, page, 8);
	buffer__add_number(out, kind, 2);
	buffer__add_number(out, count, 2);
	buffer__add_number(out, 0, 4);
}

static void end_page(struct buffer *out)
{
	while (out->size % PAGE)
		buffer__add_number(out, 0, 1);
}

static void add_meta(struct buffer *out, uint64_t root, uint64_t transaction)
{
	const uint64_t words[] = { UINT64_C(0x2ED0CDAED), PAGE, root, 0, 0, 0, transaction };
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	add_header(out, out->size / PAGE, 4, 0);
	buffer__add(out, words, sizeof(words));
	for (size_t i = out->size - sizeof(words); i < out->size; i++)
		hash = (hash ^ out->bytes[i]) * UINT64_C(0x100000001b3);
	buffer__add_number(out, hash, 8);
	end_page(out);
}

static void add_node(struct buffer *out, uint16_t kind, const struct entry *entries, size_t count)
{
	size_t data = 0;

	add_header(out, out->size / PAGE, kind, count);
	for (size_t i = 0; i < count; i++) {
		if (kind == LEAF)
			buffer__add_number(out, entries[i].is_bucket, 4);
		buffer__add_number(out, 16 * (count - i) + data, 4);
		buffer__add_number(out, strlen(entries[i].key), 4);
		buffer__add_number(out, kind == LEAF ? entries[i].value_size : entries[i].child,
				   kind == LEAF ? 4 : 8);
		data += strlen(entries[i].key) + entries[i].value_size;
	}
	for (size_t i = 0; i < count; i++) {
		buffer__add_string(out, entries[i].key);
		buffer__add(out, entries[i].value ?: "", entries[i].value_size);
	}
}

static void add_page(struct buffer *out, uint16_t kind, const struct entry *entries, size_t count)
{
	add_node(out, kind, entries, count);
	end_page(out);
}

/* The bucket "v1" has the value "db", and on page `last` the inline bucket "web" with "image". */
static struct buffer database(uint64_t last)
{
	AUTO(buffer__free) struct buffer web = { 0 };
	struct buffer out = { 0 };
	const uint64_t inline_bucket[2] = { 0 }, v1[2] = { 3 };

	buffer__add(&web, inline_bucket, sizeof(inline_bucket));
	add_node(&web, LEAF, &(struct entry){ "image", "nginx:1", .value_size = 7 }, 1);
	add_meta(&out, 99, 1);
	add_meta(&out, 2, 2);
	add_page(&out, LEAF, &(struct entry){ "v1", v1, sizeof(v1), .is_bucket = true }, 1);
	add_page(&out, BRANCH, (struct entry[]){ { "db", .child = 4 }, { "w", .child = last } }, 2);
	add_page(&out, LEAF, &(struct entry){ "db", "plain", .value_size = 5 }, 1);
	add_page(&out, LEAF, &(struct entry){ "web", web.bytes, web.size, .is_bucket = true }, 1);
	return out;
}

static int get(const struct buffer *file, const char *bucket, const char *key, const char *expected)
{
	AUTO_CLOSE int fd = memfd_create("bolt", 0);
	AUTO(buffer__free) struct buffer value = { 0 };

	assert_int_equal(file_write_all(fd, file->bytes, file->size), 0);
	const int error = bolt_get(fd, (const char *[]){ "v1", bucket, key, NULL }, &value);

	assert_string_equal(buffer__string(&value), expected);
	return error;
}

TEST(values_are_found_through_branches_and_buckets)
{
	AUTO(buffer__free) struct buffer file = database(5);

	assert_int_equal(get(&file, "web", "image", "nginx:1"), 0);
	assert_int_equal(get(&file, "db", NULL, "plain"), 0);
	assert_int_equal(get(&file, "db", "image", ""), -ENOENT);
	assert_int_equal(get(&file, "web", "imag", ""), -ENOENT);
	assert_int_equal(get(&file, "a", "image", ""), -ENOENT);
	assert_int_equal(get(&file, "z", "image", ""), -ENOENT);
}

TEST(a_cycle_is_refused)
{
	AUTO(buffer__free) struct buffer file = database(3);

	assert_int_equal(get(&file, "web", "image", ""), -EINVAL);
}

TEST(a_file_that_is_cut_short_is_refused)
{
	AUTO(buffer__free) struct buffer file = database(5);

	while (file.size--)
		assert_int_equal(get(&file, "web", "image", ""), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_found_through_branches_and_buckets),
		cmocka_unit_test(a_cycle_is_refused),
		cmocka_unit_test(a_file_that_is_cut_short_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
