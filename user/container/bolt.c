/*
 * The file is a copy-on-write B+tree of pages. The first two pages each hold the root as of one
 * transaction. A bucket is a tree of its own, or, if small, one leaf inside its parent's value.
 * containerd holds the file's lock for as long as it runs, so this reads without it, and trusts a
 * result only if no transaction was committed meanwhile.
 */
#include "container/bolt.h"

#include <errno.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"

#define BOLT_MAGIC 0xED0CDAEDu
#define LARGEST_NODE (4 * MIB)

enum {
	BOLT_VERSION = 2,
	PAGE_HEADER_SIZE = 16,
	ELEMENT_SIZE = 16,
	META_SIZE = 64,
	PAGE_BRANCH = 1,
	PAGE_LEAF = 2,
	ELEMENT_BUCKET = 1,
	MOST_NODES = 32, /* For one lookup, so that a cycle ends. */
	ATTEMPTS = 3,
};

struct meta {
	uint32_t page_size;
	uint64_t root, transaction;
};

struct lookup {
	int fd;
	uint32_t page_size;
	int nodes_read;
	struct buffer bytes; /* Of the node that was read last. */
};

struct element {
	struct cursor key, value;
	uint64_t child; /* Of a branch. */
	bool is_bucket;
};

static uint64_t fnv1a(const uint8_t *bytes, size_t size)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
	return hash;
}

static bool read_meta(int fd, uint64_t offset, struct meta *meta)
{
	uint8_t bytes[META_SIZE];

	if (file_read_at(fd, offset + PAGE_HEADER_SIZE, bytes, sizeof(bytes)) != 0)
		return false;
	struct cursor cursor = cursor__over(bytes, sizeof(bytes));

	if (cursor__u32(&cursor) != BOLT_MAGIC || cursor__u32(&cursor) != BOLT_VERSION)
		return false;
	meta->page_size = cursor__u32(&cursor);
	cursor__u32(&cursor); /* Flags. */
	meta->root = cursor__u64(&cursor);
	cursor__take(&cursor, 3 * sizeof(uint64_t)); /* Sequence, free list and size. */
	meta->transaction = cursor__u64(&cursor);
	const uint64_t checksum = fnv1a(bytes, cursor.position);

	return cursor__u64(&cursor) == checksum &&
	       meta->page_size >= PAGE_HEADER_SIZE + META_SIZE && meta->page_size <= LARGEST_NODE;
}

static bool read_newest_meta(int fd, struct meta *meta)
{
	struct meta second;

	if (!read_meta(fd, 0, meta) || !read_meta(fd, meta->page_size, &second))
		return false;
	if (second.transaction > meta->transaction)
		*meta = second;
	return true;
}

/* Ends the life of every cursor over the node before. */
static int read_node(struct lookup *lookup, uint64_t page, struct cursor *node)
{
	uint8_t header[PAGE_HEADER_SIZE];
	struct cursor cursor = cursor__over(header, sizeof(header));

	if (++lookup->nodes_read > MOST_NODES || page > UINT32_MAX ||
	    file_read_at(lookup->fd, page * lookup->page_size, header, sizeof(header)) != 0 ||
	    cursor__u64(&cursor) != page)
		return -EINVAL;
	cursor__u32(&cursor); /* Kind and count. */
	const uint64_t size = ((uint64_t)cursor__u32(&cursor) + 1) * lookup->page_size;

	if (size > LARGEST_NODE)
		return -EINVAL;
	uint8_t *bytes = buffer__room(&lookup->bytes, size);

	*node = cursor__over(bytes, size);
	return file_read_at(lookup->fd, page * lookup->page_size, bytes, size) ? -EINVAL : 0;
}

static bool read_element(struct cursor node, bool is_leaf, size_t index, struct element *element)
{
	const size_t start = PAGE_HEADER_SIZE + index * ELEMENT_SIZE;

	cursor__seek(&node, start);
	element->is_bucket = is_leaf && (cursor__u32(&node) & ELEMENT_BUCKET);
	const uint64_t offset = cursor__u32(&node);
	const uint32_t key_size = cursor__u32(&node);
	const uint32_t value_size = is_leaf ? cursor__u32(&node) : 0;

	element->child = is_leaf ? 0 : cursor__u64(&node);
	cursor__seek(&node, start + offset);
	element->key = cursor__slice(&node, key_size);
	element->value = cursor__slice(&node, value_size);
	return !node.failed;
}

static int compare_keys(struct cursor stored, const char *wanted)
{
	const size_t length = strlen(wanted);

	return memcmp(stored.bytes, wanted, MIN(stored.size, length))
		       ?: COMPARE(stored.size, length);
}

/* Descends from `node` to the leaf element with that key. */
static int find_element(struct lookup *lookup, struct cursor node, const char *key,
			struct element *found)
{
	for (;;) {
		cursor__seek(&node, sizeof(uint64_t));
		const uint16_t kind = cursor__u16(&node);
		const uint16_t count = cursor__u16(&node);
		int order = 1;

		if (kind != PAGE_LEAF && kind != PAGE_BRANCH)
			return -EINVAL;
		/* Stops at the last element that is not after the key. */
		for (size_t i = count; i > 0 && order > 0; i--) {
			if (!read_element(node, kind == PAGE_LEAF, i - 1, found))
				return -EINVAL;
			order = compare_keys(found->key, key);
		}
		if (kind == PAGE_LEAF || order > 0)
			return order == 0 ? 0 : -ENOENT;
		const int error = read_node(lookup, found->child, &node);

		if (error)
			return error;
	}
}

static int open_bucket(struct lookup *lookup, struct cursor value, struct cursor *node)
{
	const uint64_t root = cursor__u64(&value);

	cursor__u64(&value); /* Sequence. */
	if (root)
		return read_node(lookup, root, node);
	*node = cursor__slice(&value, cursor__left(&value));
	return 0;
}

static int find_value(struct lookup *lookup, uint64_t root, const char *const *keys,
		      struct cursor *value)
{
	struct cursor node;
	struct element element = { 0 };
	int error = read_node(lookup, root, &node);

	for (; !error && *keys; keys++) {
		const bool wants_bucket = keys[1] != NULL;

		error = find_element(lookup, node, *keys, &element);
		if (!error && element.is_bucket != wants_bucket)
			error = -ENOENT;
		if (!error && wants_bucket)
			error = open_bucket(lookup, element.value, &node);
	}
	*value = element.value;
	return error;
}

static void lookup__free(struct lookup *lookup)
{
	buffer__free(&lookup->bytes);
}

int bolt_get(int fd, const char *const *keys, struct buffer *out)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct meta before, after;
		struct cursor value;

		if (!read_newest_meta(fd, &before))
			return -EINVAL;
		AUTO(lookup__free) struct lookup lookup = { fd, .page_size = before.page_size };
		const int error = find_value(&lookup, before.root, keys, &value);

		if (!read_newest_meta(fd, &after) || after.transaction != before.transaction)
			continue;
		if (!error)
			buffer__add(out, value.bytes, value.size);
		return error;
	}
	return -EAGAIN;
}
