/*
 * Waits gathered by site: one kind of wait, under one chain of user functions. Waits for a CPU
 * happen anywhere, so their sites are the threads' names instead.
 */
#pragma once

#include "base/table.h"
#include "query/query.h"

/* A thread that waited at a site, or whatever ended waits there. */
struct wait_party {
	enum waker_kind kind; /* WAKER_THREAD for one that waited. */
	uint32_t context;
	uint32_t stack; /* The one with the most time; 0 if none was taken. */
	uint64_t ns, stack_ns;
};

typedef VECTOR(struct wait_party) wait_parties;

struct wait_site {
	enum wait_kind kind;
	uint64_t ns, longest_ns;
	double count; /* With the short waits that those kept stand in for. */
	/* Its threads did little else, and seem to have had nothing to do; see docs/reading.md. */
	bool idle;
	wait_parties threads, wakers; /* The most time first. */
};

struct waits {
	VECTOR(struct wait_site) sites; /* The most time first. */
	uint64_t idle_ns;
	struct table idle_stacks;
};

/* A failure is logged. Free the result either way. */
int waits__gather(struct waits *waits, struct query *query);
void waits__free(struct waits *waits);
/* Makes no site idle. */
void waits__unfold(struct waits *waits);

/* Whether it is a wait at an idle site. */
bool waits__is_idle(const struct waits *waits, const struct profile_sample *sample);

/* The system call that expanded `frames` are in, such as "futex"; else the kernel function that
 * handles their fault, or NULL. */
const char *kernel_entry_of(const struct functions *functions, const struct frame_list *frames);
