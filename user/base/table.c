#include "base/table.h"

#include <string.h>
#include <sys/auxv.h>
#include <xxhash.h>

#include "base/memory.h"

static uint64_t seeds[2];

__attribute__((constructor)) static void choose_seeds(void)
{
	memcpy(seeds, (const void *)getauxval(AT_RANDOM), sizeof(seeds));
	/* libc makes its stack guard of the same bytes, so they are not used as they are. */
	const XXH128_hash_t mixed = XXH3_128bits(seeds, sizeof(seeds));

	seeds[0] = mixed.low64;
	seeds[1] = mixed.high64;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, seeds[0]);
}

static inline uint64_t folded_product(uint64_t left, uint64_t right)
{
	const unsigned __int128 product = (unsigned __int128)left * right;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline size_t home_of(const struct table *table, uint64_t key1, uint64_t key2)
{
	/* With the capacity mixed in, copying one table into a smaller one does not cluster. */
	const uint64_t mixed = folded_product(key1 ^ seeds[0], key2 ^ seeds[1]) + table->capacity;

	return folded_product(mixed, 0x9e3779b97f4a7c15) & (table->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static inline struct table_entry *probe(const struct table *table, uint64_t key1, uint64_t key2)
{
	for (size_t i = home_of(table, key1, key2);; i = (i + 1) & (table->capacity - 1)) {
		struct table_entry *entry = &table->entries[i];

		if (!entry->value || (entry->key1 == key1 && entry->key2 == key2))
			return entry;
	}
}

uint64_t table__get(const struct table *table, uint64_t key1, uint64_t key2)
{
	return table->count ? probe(table, key1, key2)->value : 0;
}

void table__prefetch(const struct table *table, uint64_t key1, uint64_t key2)
{
	if (table->count)
		__builtin_prefetch(&table->entries[home_of(table, key1, key2)]);
}

static void grow(struct table *table)
{
	const struct table old = *table;

	table->capacity = MAX(2 * old.capacity, 8);
	table->entries = memory_new(table->capacity, sizeof(*table->entries));
	table_for_each(entry, &old)
		*probe(table, entry->key1, entry->key2) = *entry;
	free(old.entries);
}

uint64_t *table__slot(struct table *table, uint64_t key1, uint64_t key2)
{
	if (4 * table->count >= 3 * table->capacity)
		grow(table);
	struct table_entry *entry = probe(table, key1, key2);

	if (!entry->value) {
		entry->key1 = key1;
		entry->key2 = key2;
		table->count++;
	}
	return &entry->value;
}

void table__remove(struct table *table, uint64_t key1, uint64_t key2)
{
	if (!table__get(table, key1, key2))
		return;
	const size_t mask = table->capacity - 1;
	size_t hole = probe(table, key1, key2) - table->entries;

	/* Pull back the entries that had probed past the hole. */
	for (size_t i = (hole + 1) & mask; table->entries[i].value; i = (i + 1) & mask) {
		const size_t home = home_of(table, table->entries[i].key1, table->entries[i].key2);

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			table->entries[hole] = table->entries[i];
			hole = i;
		}
	}
	table->entries[hole].value = 0;
	table->count--;
}

void table__free(struct table *table)
{
	free(table->entries);
	*table = (struct table){ 0 };
}

struct table_entry *table__next(const struct table *table, const struct table_entry *entry)
{
	for (size_t i = entry ? entry - table->entries + 1 : 0; i < table->capacity; i++)
		if (table->entries[i].value)
			return &table->entries[i];
	return NULL;
}
