/*
 * A hash table from two-word keys to non-zero words, which hold ids, counts or pointers.
 * A zeroed table is empty. Hashing is seeded per process, so input cannot choose collisions, and
 * the order of iteration differs from run to run.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_entry {
	uint64_t key1, key2;
	uint64_t value; /* 0 in a free slot. */
};

struct table {
	struct table_entry *entries;
	size_t count, capacity;
};

/* 0 when absent. */
uint64_t table__get(const struct table *table, uint64_t key1, uint64_t key2);
/* The key's value, to read or set until the table next changes. A new key's is 0, and the caller
 * must make it non-zero. */
uint64_t *table__slot(struct table *table, uint64_t key1, uint64_t key2);
/* Begins to fetch the memory that a look-up of the key will need. */
void table__prefetch(const struct table *table, uint64_t key1, uint64_t key2);
void table__remove(struct table *table, uint64_t key1, uint64_t key2);
/* Leaves it empty and usable. */
void table__free(struct table *table);

static inline void table__put(struct table *table, uint64_t key1, uint64_t key2, uint64_t value)
{
	*table__slot(table, key1, key2) = value;
}

static inline void *table_entry__pointer(const struct table_entry *entry)
{
	return (void *)(uintptr_t)entry->value;
}

static inline void *table__get_pointer(const struct table *table, uint64_t key1, uint64_t key2)
{
	return (void *)(uintptr_t)table__get(table, key1, key2);
}

static inline void table__put_pointer(struct table *table, uint64_t key1, uint64_t key2,
				      const void *pointer)
{
	table__put(table, key1, key2, (uintptr_t)pointer);
}

/* A seeded hash of bytes, for making keys. */
uint64_t hash_bytes(const void *bytes, size_t size);

/* The first used entry after `entry`, or the first of all for NULL; NULL at the end. */
struct table_entry *table__next(const struct table *table, const struct table_entry *entry);

/* No key may be added or removed meanwhile. */
#define table_for_each(entry, table)                                        \
	for (struct table_entry *entry = table__next((table), NULL); entry; \
	     (entry) = table__next((table), (entry)))
