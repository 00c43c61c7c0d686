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

void string_pool__free(struct string_pool *pool)
{
	vector_for_each(string, &pool->strings)
		free(*string);
	vector_free(&pool->strings);
	table__free(&pool->ids);
}
