#include "runtime/line_ends.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/search.h"

#define READING_BURST (10 * SECOND)
#define NS_PER_CHARACTER 100
#define MOST_BYTES (10 * MIB)

void line_ends__free(struct line_ends *table)
{
	vector_free(&table->at);
	table->length = 0;
}

uint32_t line_ends__line_at(const struct line_ends *table, uint32_t character)
{
	if (character >= table->length)
		return 0;
	return 1 + FIRST_INDEX_WHERE(i, table->at.count, table->at.items[i] >= character);
}

const struct line_ends *line_cache__find(const struct line_cache *tables, uint64_t program,
					 uint64_t source)
{
	return table__get_pointer(&tables->by_key, program, source);
}

const struct line_ends *line_cache__add(struct line_cache *tables, uint64_t program,
					uint64_t source, struct line_ends *table)
{
	const size_t bytes = sizeof(*table) + 2 * sizeof(struct table_entry) +
			     table->at.count * sizeof(*table->at.items);
	struct line_ends *kept = NEW(struct line_ends);

	if (tables->bytes + bytes > MOST_BYTES)
		line_cache__free(tables);
	*kept = *table;
	*table = (struct line_ends){ 0 };
	table__put_pointer(&tables->by_key, program, source, kept);
	tables->bytes += bytes;
	return kept;
}

bool line_cache__may_read(struct line_cache *tables, uint64_t characters)
{
	const uint64_t now = clock_now();

	if (tables->paid_until > now + READING_BURST)
		return false;
	tables->paid_until = MAX(tables->paid_until, now) + characters * NS_PER_CHARACTER;
	return true;
}

void line_cache__free(struct line_cache *tables)
{
	table_for_each(entry, &tables->by_key) {
		line_ends__free(table_entry__pointer(entry));
		free(table_entry__pointer(entry));
	}
	table__free(&tables->by_key);
	tables->bytes = 0;
}
