/* Reading a task's own memory. What cannot be read is zeros. */
#pragma once

#include "bpf/arch.h"

/* `remote` is NULL for the current task; reading another's memory needs a sleepable program. The
 * verifier sees which it is, and drops the other call. */
static __always_inline long read_user(void *to, uint32_t size, uint64_t from,
				      struct task_struct *remote)
{
	return remote ? bpf_copy_from_user_task(to, size, (void *)from, remote, 0)
		      : bpf_probe_read_user(to, size, (void *)from);
}

static __always_inline uint64_t read_user_word(uint64_t from, struct task_struct *remote)
{
	uint64_t word;

	read_user(&word, sizeof(word), from, remote);
	return word;
}
