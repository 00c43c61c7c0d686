#include "binary/block_cache.h"

#include <errno.h>
#include <pthread.h>

#include "base/table.h"

enum {
	BLOCK_SIZE = 1024,
	FEWEST_BLOCKS = 256,
};

struct block_key {
	uint64_t file, number;
};

struct block {
	struct block_key key;
	uint8_t bytes[BLOCK_SIZE];
};

/* The oldest block makes way for a new one. */
static struct {
	pthread_mutex_t lock;
	struct table by_key;
	struct block *blocks;
	size_t capacity, added;
} cache = { .lock = PTHREAD_MUTEX_INITIALIZER, .capacity = FEWEST_BLOCKS };

static bool copy_if_cached(struct block_key key, size_t start, void *bytes, size_t size)
{
	pthread_mutex_lock(&cache.lock);
	const struct block *block = table__get_pointer(&cache.by_key, key.file, key.number);

	if (block)
		memcpy(bytes, block->bytes + start, size);
	pthread_mutex_unlock(&cache.lock);
	return block;
}

static void keep(const struct block *block)
{
	pthread_mutex_lock(&cache.lock);
	cache.blocks = cache.blocks ?: memory_resize(NULL, cache.capacity, sizeof(*block));
	struct block *place = &cache.blocks[cache.added % cache.capacity];

	if (cache.added++ >= cache.capacity)
		table__remove(&cache.by_key, place->key.file, place->key.number);
	*place = *block;
	table__put_pointer(&cache.by_key, block->key.file, block->key.number, place);
	pthread_mutex_unlock(&cache.lock);
}

/* Within one block. The lock is not held for the read, which may be slow. */
static int read_part(struct binary *binary, uint64_t offset, void *bytes, size_t size)
{
	const struct binary_identity contents = binary__identity(binary);
	const size_t start = offset % BLOCK_SIZE;
	struct block block;

	block.key =
		(struct block_key){ contents.words[0], contents.words[1] + offset / BLOCK_SIZE };
	if (copy_if_cached(block.key, start, bytes, size))
		return 0;
	const int error = binary__read(binary, offset - start, block.bytes,
				       MIN(BLOCK_SIZE, binary__size(binary) - (offset - start)));

	if (error)
		return error;
	keep(&block);
	memcpy(bytes, block.bytes + start, size);
	return 0;
}

int block_cache__read(struct binary *binary, uint64_t offset, void *bytes, size_t size)
{
	int error = 0;

	if (offset > binary__size(binary) || size > binary__size(binary) - offset)
		return -ENODATA;
	for (size_t done = 0, part; !error && done < size; done += part) {
		part = MIN(size - done, BLOCK_SIZE - (offset + done) % BLOCK_SIZE);
		error = read_part(binary, offset + done, (uint8_t *)bytes + done, part);
	}
	return error;
}

int block_cache__read_at_address(struct binary *binary, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;

	return elf_layout__offset_of(binary__layout(binary), address, size, &offset)
		       ? block_cache__read(binary, offset, bytes, size)
		       : -ENODATA;
}

void block_cache__reset(size_t bytes)
{
	pthread_mutex_lock(&cache.lock);
	table__free(&cache.by_key);
	free(TAKE(cache.blocks));
	cache.added = 0;
	cache.capacity = MAX(bytes / BLOCK_SIZE, FEWEST_BLOCKS);
	pthread_mutex_unlock(&cache.lock);
}
