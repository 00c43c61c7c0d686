/* Joins each wait to its waker, whose record may be in another CPU's ring, and writes it. */
#pragma once

#include "base/table.h"
#include "capture/output/output.h"

struct waker {
	enum waker_kind kind;
	uint32_t context, stack; /* 0 unless it is a thread. */
};

struct unjoined_wait {
	struct profile_sample sample;
	uint64_t task, woken_at;
};

/* Zero all but `file`. */
struct wait_joiner {
	const struct output_file *file;
	struct table wakers; /* By the woken task and the time. */
	VECTOR(struct unjoined_wait) unjoined;
};

/* Also makes ready for another file. */
void wait_joiner__free(struct wait_joiner *joiner);

void wait_joiner__add_waker(struct wait_joiner *joiner, const struct stack_record *record,
			    struct waker waker);
/* `sample` has the record's cpu, context and stack; `kind` is that of its blocked part. */
void wait_joiner__add(struct wait_joiner *joiner, const struct stack_record *record,
		      struct profile_sample sample, enum wait_kind kind);
/* Once the round's records are all taken. */
void wait_joiner__join(struct wait_joiner *joiner);
