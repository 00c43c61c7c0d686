#include "capture/memory/ledger.h"

#include "base/clock.h"
#include "base/search.h"

struct block {
	uint64_t site, bytes;
	uint64_t born;	   /* The time of its samples. */
	uint64_t noted_at; /* Its own, by BPF. In a spare block, the next spare's number. */
};

struct area {
	uint64_t start, end;
	uint64_t site, born;
};

/* One program's. */
struct heap {
	struct table blocks;	   /* Their numbers, from 1, by address. */
	VECTOR(struct area) areas; /* In order, and apart. */
};

/* What one site has allocated in this tick. */
struct fresh {
	uint64_t site, born;
	uint64_t allocated, kept;
	uint32_t cpu;
};

struct ledger {
	struct ledger_options options;
	struct table heaps; /* By global tgid and exec count. */
	VECTOR(struct block) blocks;
	uint64_t first_spare;
	struct ledger_counts counts;

	uint64_t file_start;
	uint64_t now; /* Rises with each change, so no two blocks of different ticks share a birth.
		       */
	uint64_t written_until, tick_end;
	uint64_t tick_began; /* At its first change. Frees are dated then, as its births nearly are.
			      */
	VECTOR(struct fresh) fresh;
	struct table fresh_numbers; /* By site, and with takes_all by birth. */
	struct table freed;	    /* Bytes, by site and birth. */
};

uint64_t site__carry(uint64_t site, struct carrier *carrier)
{
	return site_of(carrier__context(carrier, site >> 32), carrier__stack(carrier, site));
}

struct ledger *ledger__new(const struct ledger_options *options)
{
	struct ledger *ledger = NEW(struct ledger);

	ledger->options = *options;
	return ledger;
}

static void heap__free(struct heap *heap)
{
	table__free(&heap->blocks);
	vector_free(&heap->areas);
	free(heap);
}

void ledger__free(struct ledger *ledger)
{
	if (!ledger)
		return;
	table_for_each(entry, &ledger->heaps)
		heap__free(table_entry__pointer(entry));
	table__free(&ledger->heaps);
	vector_free(&ledger->blocks);
	vector_free(&ledger->fresh);
	table__free(&ledger->fresh_numbers);
	table__free(&ledger->freed);
	free(ledger);
}

/* A power of two, which seldom changes and so costs the file nothing. */
static uint32_t grain_of(const struct ledger *ledger)
{
	const uint64_t interval =
		MAX(ledger->options.controls->sampled_bytes / BYTE_INTERVAL_DIVISOR,
		    LEAST_BYTE_INTERVAL);

	return ledger->options.takes_all ? 1 : 1U << MIN(64 - __builtin_clzll(interval - 1), 30);
}

static void write_sample(const struct ledger *ledger, uint64_t site, struct profile_sample sample)
{
	sample.grain = grain_of(ledger);
	sample.context = site >> 32;
	sample.stack = (uint32_t)site;
	sample.event =
		sample.holding ? ledger->options.held_event : ledger->options.allocated_event;
	profile_writer__add_sample(ledger->options.file->writer, &sample);
}

static int by_birth(const void *left, const void *right)
{
	const struct table_entry *a = left, *b = right;

	return COMPARE(a->key2, b->key2) ?: COMPARE(a->key1, b->key1);
}

/* `sums` has bytes by site and birth, and is emptied. In order, they compress far better. */
static void write_sums(const struct ledger *ledger, struct table *sums, enum holding holding,
		       uint64_t time)
{
	VECTOR(struct table_entry) sorted = { 0 };

	table_for_each(sum, sums)
		vector_push(&sorted, *sum);
	table__free(sums);
	vector_sort(&sorted, by_birth);
	vector_for_each(sum, &sorted)
		write_sample(ledger, sum->key1,
			     (struct profile_sample){ .time = MAX(time, sum->key2),
						      .value = sum->value,
						      .holding = holding,
						      .age_ns = time - MIN(time, sum->key2) });
	vector_free(&sorted);
}

static void end_tick(struct ledger *ledger)
{
	vector_for_each(fresh, &ledger->fresh) {
		struct profile_sample sample = { fresh->born, fresh->allocated, .cpu = fresh->cpu };

		write_sample(ledger, fresh->site, sample);
		sample.value = fresh->kept;
		sample.holding = HOLDING_BEGINS;
		if (fresh->kept)
			write_sample(ledger, fresh->site, sample);
	}
	ledger->counts.samples += ledger->fresh.count;
	ledger->fresh.count = 0;
	table__free(&ledger->fresh_numbers);
	write_sums(ledger, &ledger->freed, HOLDING_FREED, ledger->tick_began);
	ledger->written_until = ledger->now;
}

/* Ticks are round lengths from the file's start, as the times that people ask for are. */
void ledger__advance(struct ledger *ledger, uint64_t time)
{
	if (time < ledger->tick_end)
		return;
	const uint64_t elapsed = time - ledger->file_start;
	const uint64_t length = ledger->options.takes_all || elapsed < 100 * MILLISECOND
					? MILLISECOND
				: elapsed < SECOND ? 10 * MILLISECOND
						   : 100 * MILLISECOND;

	end_tick(ledger);
	ledger->tick_end = time + length - elapsed % length;
}

/* Returns the birth that they share with the tick's other bytes of that site. */
static uint64_t count_allocated(struct ledger *ledger, const struct memory_change *change,
				uint64_t site, bool is_kept)
{
	uint64_t *number = table__slot(&ledger->fresh_numbers, site,
				       ledger->options.takes_all ? ledger->now : 0);

	if (!*number) {
		vector_push(&ledger->fresh,
			    (struct fresh){ site, ledger->now, .cpu = change->cpu });
		*number = ledger->fresh.count;
	}
	struct fresh *fresh = &ledger->fresh.items[*number - 1];

	fresh->allocated += change->bytes;
	fresh->kept += is_kept ? change->bytes : 0;
	ledger->counts.untracked += !is_kept;
	return fresh->born;
}

static void count_freed(struct ledger *ledger, uint64_t site, uint64_t born, uint64_t bytes)
{
	if (born <= ledger->written_until) {
		*table__slot(&ledger->freed, site, born) += bytes;
		return;
	}
	const uint64_t number =
		table__get(&ledger->fresh_numbers, site, ledger->options.takes_all ? born : 0);

	ledger->fresh.items[number - 1].kept -= bytes;
}

static void stop_watching(const struct ledger *ledger, uint64_t address)
{
	__atomic_fetch_sub(&ledger->options.controls->watched[watch_slot(address)], 1,
			   __ATOMIC_RELAXED);
}

static void forget_block(struct ledger *ledger, uint64_t address, uint64_t number)
{
	stop_watching(ledger, address);
	ledger->blocks.items[number - 1].noted_at = ledger->first_spare;
	ledger->first_spare = number;
	ledger->counts.held_blocks--;
}

static void free_block(struct ledger *ledger, struct heap *heap, uint64_t address,
		       uint64_t called_at)
{
	const uint64_t number = table__get(&heap->blocks, address, 0);
	const struct block *block = number ? &ledger->blocks.items[number - 1] : NULL;

	if (!block || block->noted_at > called_at)
		return;
	count_freed(ledger, block->site, block->born, block->bytes);
	table__remove(&heap->blocks, address, 0);
	forget_block(ledger, address, number);
}

static void add_block(struct ledger *ledger, struct heap *heap, const struct memory_change *change,
		      uint64_t site)
{
	/* One that is still at this address was freed unseen. */
	free_block(ledger, heap, change->address, END_OF_TIME);
	const bool is_kept = site && ledger->counts.held_blocks < MOST_HELD_BLOCKS;
	const uint64_t born = site ? count_allocated(ledger, change, site, is_kept) : 0;

	if (!is_kept) {
		stop_watching(ledger, change->address);
		return;
	}
	if (!ledger->first_spare) {
		vector_push(&ledger->blocks, (struct block){ 0 });
		ledger->first_spare = ledger->blocks.count;
	}
	struct block *block = &ledger->blocks.items[ledger->first_spare - 1];

	table__put(&heap->blocks, change->address, 0, ledger->first_spare);
	ledger->first_spare = block->noted_at;
	*block = (struct block){ site, change->bytes, born, change->time };
	ledger->counts.held_blocks++;
}

static size_t first_area_past(const struct heap *heap, uint64_t address)
{
	return FIRST_INDEX_WHERE(i, heap->areas.count, heap->areas.items[i].end > address);
}

static void replace_areas(struct ledger *ledger, struct heap *heap, size_t first, size_t old_count,
			  const struct area *areas, size_t count)
{
	const size_t after = heap->areas.count - first - old_count;

	vector_reserve(&heap->areas, heap->areas.count + count);
	memmove(heap->areas.items + first + count, heap->areas.items + first + old_count,
		after * sizeof(*areas));
	memcpy(heap->areas.items + first, areas, count * sizeof(*areas));
	heap->areas.count += count - old_count;
	ledger->counts.held_blocks += count - old_count;
}

static void unmap(struct ledger *ledger, struct heap *heap, uint64_t start, uint64_t size)
{
	const uint64_t end = start + size;
	const size_t first = first_area_past(heap, start);
	struct area rests[2];
	size_t past = first, rest_count = 0;

	for (; start < end && past < heap->areas.count && heap->areas.items[past].start < end;
	     past++) {
		const struct area area = heap->areas.items[past];

		count_freed(ledger, area.site, area.born,
			    MIN(area.end, end) - MAX(area.start, start));
		if (area.start < start)
			rests[rest_count++] =
				(struct area){ area.start, start, area.site, area.born };
		if (area.end > end)
			rests[rest_count++] = (struct area){ end, area.end, area.site, area.born };
	}
	if (past > first)
		replace_areas(ledger, heap, first, past - first, rests, rest_count);
}

static void map(struct ledger *ledger, struct heap *heap, const struct memory_change *change,
		uint64_t site)
{
	if (change->kind == CHANGE_REMAP) {
		const size_t old = first_area_past(heap, change->old_address);

		/* Only what was seen to be anonymous is known to be so still. */
		if (old == heap->areas.count || heap->areas.items[old].start > change->old_address)
			site = 0;
		unmap(ledger, heap, change->old_address, change->old_bytes);
	}
	unmap(ledger, heap, change->address, change->bytes);
	if (!site)
		return;
	const bool is_kept = ledger->counts.held_blocks < MOST_HELD_BLOCKS;
	const struct area area = { change->address, change->address + change->bytes, site,
				   count_allocated(ledger, change, site, is_kept) };

	if (is_kept)
		replace_areas(ledger, heap, first_area_past(heap, area.start), 0, &area, 1);
}

void ledger__apply(struct ledger *ledger, const struct memory_change *change, uint64_t site)
{
	struct heap *heap =
		table__get_pointer(&ledger->heaps, change->global_tgid, change->exec_count);
	const uint64_t time = MAX(change->time, ledger->now + 1);

	if (!heap && !site) {
		if (change->kind == CHANGE_ALLOCATE)
			stop_watching(ledger, change->address);
		return;
	}
	if (!heap)
		table__put_pointer(&ledger->heaps, change->global_tgid, change->exec_count,
				   heap = NEW(struct heap));
	ledger__advance(ledger, time);
	if (ledger->now == ledger->written_until)
		ledger->tick_began = time;
	ledger->now = time;
	if (change->kind == CHANGE_ALLOCATE)
		add_block(ledger, heap, change, site);
	else if (change->kind == CHANGE_FREE)
		free_block(ledger, heap, change->address, change->called_at);
	else if (change->kind == CHANGE_UNMAP)
		unmap(ledger, heap, change->address, change->bytes);
	else
		map(ledger, heap, change, site);
}

/* By site and birth, or with `born` as if they were all born then. */
static void sum_heap(const struct ledger *ledger, const struct heap *heap, uint64_t born,
		     struct table *sums)
{
	table_for_each(entry, &heap->blocks) {
		const struct block *block = &ledger->blocks.items[entry->value - 1];

		*table__slot(sums, block->site, born ?: block->born) += block->bytes;
	}
	vector_for_each(area, &heap->areas)
		*table__slot(sums, area->site, born ?: area->born) += area->end - area->start;
}

void ledger__end_program(struct ledger *ledger, uint32_t global_tgid, uint32_t exec_count,
			 uint64_t time)
{
	struct heap *heap = table__get_pointer(&ledger->heaps, global_tgid, exec_count);
	struct table sums = { 0 };

	if (!heap)
		return;
	time = MAX(time, ledger->file_start);
	sum_heap(ledger, heap, time, &sums);
	write_sums(ledger, &sums, HOLDING_LEFT, time);
	table_for_each(entry, &heap->blocks)
		forget_block(ledger, entry->key1, entry->value);
	ledger->counts.held_blocks -= heap->areas.count;
	table__remove(&ledger->heaps, global_tgid, exec_count);
	heap__free(heap);
}

static void write_all_held(const struct ledger *ledger, enum holding holding, uint64_t time)
{
	struct table sums = { 0 };

	table_for_each(entry, &ledger->heaps)
		sum_heap(ledger, table_entry__pointer(entry), 0, &sums);
	write_sums(ledger, &sums, holding, time);
}

void ledger__begin_file(struct ledger *ledger, uint64_t start, struct carrier *carrier)
{
	ledger->file_start = ledger->tick_end = start;
	ledger->now = ledger->written_until = MAX(ledger->now, start);
	table_for_each(entry, &ledger->heaps) {
		struct heap *heap = table_entry__pointer(entry);

		table_for_each(numbered, &heap->blocks) {
			struct block *block = &ledger->blocks.items[numbered->value - 1];

			block->site = site__carry(block->site, carrier);
		}
		vector_for_each(area, &heap->areas)
			area->site = site__carry(area->site, carrier);
	}
	write_all_held(ledger, HOLDING_BEGINS, start);
}

void ledger__end_file(struct ledger *ledger, uint64_t end, bool is_last)
{
	end_tick(ledger);
	if (!is_last)
		write_all_held(ledger, HOLDING_HANDED_ON, end);
}

struct ledger_counts ledger__counts(const struct ledger *ledger)
{
	return ledger->counts;
}
