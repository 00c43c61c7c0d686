/* Copying a user stack a block at a time, since one absent page would fail a whole read. */
#pragma once

#include "bpf/stack_plan.h"

struct block_copy {
	struct bpf_dynptr *record;
	struct copied_segment *segment;
	struct task_struct *remote;
};

static long copy_block(uint32_t index, const struct block_copy *copy)
{
	struct copied_segment *segment = copy->segment;
	const uint64_t block = (segment->address & -(uint64_t)COPY_BLOCK) + index * COPY_BLOCK;
	const uint64_t start = MAX(block, segment->address);
	const uint64_t end = MIN(block + COPY_BLOCK, segment->address + segment->size);
	uint64_t size = end - start, word = index / 64;
	void *to = bpf_dynptr_data(copy->record, segment->offset + (start - segment->address),
				   COPY_BLOCK);

	barrier_var(size);
	barrier_var(word);
	if (!to || end <= start || size > COPY_BLOCK || word >= PRESENT_WORDS)
		return 1;
	if (read_user(to, size, start, copy->remote) == 0)
		segment->present[word] |= 1ULL << (index % 64);
	return 0;
}

/* The record needs COPY_BLOCK spare bytes at its end: a slice of it has a constant size. */
static __always_inline void copy_range(struct bpf_dynptr *record, struct copied_segment *segment,
				       const struct stack_range *range, uint32_t offset,
				       struct task_struct *remote)
{
	struct block_copy copy = { record, segment, remote };

	*segment = (struct copied_segment){ range->start, range->size, offset };
	if (range->size)
		bpf_loop((range->start % COPY_BLOCK + range->size + COPY_BLOCK - 1) / COPY_BLOCK,
			 copy_block, &copy, 0);
}
