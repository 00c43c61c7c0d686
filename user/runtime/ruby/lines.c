/*
 * The lines are entries that each begin at some position. A position's rank is how many begin at it
 * or before it. The first few ranks are simply listed. The others come from blocks with a bit for
 * each position, and with the counts so far at the block and at each of its words.
 */
#include "runtime/ruby/lines.h"

enum {
	WORD_BITS = 64,
	DIRECT_RANK_BITS = 7,
	WORD_RANK_BITS = 9,
};

struct rank_block {
	uint32_t rank;
	uint64_t word_ranks; /* From the second word on. */
	uint64_t bits[RUBY_RANKS_PER_BLOCK / WORD_BITS];
};

_Static_assert(sizeof(struct rank_block) == RUBY_RANK_BLOCK_BYTES, "BPF sends whole blocks");

static uint64_t field_of(uint64_t word, size_t index, size_t bits)
{
	return word >> index * bits & ((1 << bits) - 1);
}

static uint64_t rank_of(const struct code_memory *memory, uint64_t table, uint32_t position)
{
	const uint64_t word_address =
		table + MIN(position, RUBY_DIRECT_RANKS) / RUBY_RANKS_PER_WORD * sizeof(uint64_t);
	struct rank_block block;

	if (position < RUBY_DIRECT_RANKS)
		return field_of(code_memory__number(memory, word_address, sizeof(uint64_t)),
				position % RUBY_RANKS_PER_WORD, DIRECT_RANK_BITS);
	position -= RUBY_DIRECT_RANKS;
	if (!code_memory__read(memory,
			       word_address + position / RUBY_RANKS_PER_BLOCK * sizeof(block),
			       &block, sizeof(block)))
		return 0;
	const size_t word = position % RUBY_RANKS_PER_BLOCK / WORD_BITS;

	return block.rank + (word ? field_of(block.word_ranks, word - 1, WORD_RANK_BITS) : 0) +
	       __builtin_popcountll(block.bits[word] << (WORD_BITS - 1 - position % WORD_BITS));
}

uint32_t ruby_line_at(const struct code_memory *memory, const struct ruby_note *note,
		      size_t entry_bytes, uint32_t position)
{
	if (position == RUBY_NO_POSITION)
		return 0;
	const uint64_t rank = note->lines.size == entry_bytes
				      ? 1
				      : rank_of(memory, note->ranks.address, position);

	if (!rank || rank * entry_bytes > note->lines.size)
		return 0;
	const int32_t line = (int32_t)code_memory__number(
		memory, note->lines.address + (rank - 1) * entry_bytes, sizeof(line));

	return MAX(line, 0);
}
