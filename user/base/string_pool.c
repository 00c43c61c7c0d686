#include "base/string_pool.h"

uint32_t string_pool__intern_n(struct string_pool *pool, const char *text, size_t length)
{
	length = length ? strnlen(text, length) : 0;
	if (!length)
		return 0;
	const uint64_t hash = hash_bytes(text, length);

	for (uint64_t collisions = 0;; collisions++) {
		uint64_t *id = table__slot(&pool->ids, hash, collisions);

		if (!*id) {
			vector_push(&pool->strings, string_copy_n(text, length));
			return *id = pool->strings.count;
		}
		const char *known = string_pool__get(pool, *id);

		if (strncmp(known, text, length) == 0 && !known[length])
			return *id;
	}
}

uint32_t string_pool__intern(struct string_pool *pool, const char *text)
{
	return text ? string_pool__intern_n(pool, text, strlen(text)) : 0;
}

const char *string_pool__get(const struct string_pool *pool, uint32_t id)
{
	return id ? pool->strings.items[id - 1] : "";
}

const char *string_pool__keep_bytes(struct string_pool *pool, const void *bytes, size_t size)
{
	if (!size)
		return string_pool__get(pool, 0);
	const uint64_t hash = hash_bytes(bytes, size);

	/* The size in the key keeps these apart from strings, and from runs of other lengths. */
	for (uint64_t key = (uint64_t)size << 32;; key++) {
		uint64_t *id = table__slot(&pool->ids, hash, key);

		if (!*id) {
			vector_push(&pool->strings, memcpy(memory_new(size + 1, 1), bytes, size));
			*id = pool->strings.count;
		}
		if (memcmp(string_pool__get(pool, *id), bytes, size) == 0)
			return string_pool__get(pool, *id);
	}
}

void string_pool__free(struct string_pool *pool)
{
	vector_for_each(string, &pool->strings)
		free(*string);
	vector_free(&pool->strings);
	table__free(&pool->ids);
}
