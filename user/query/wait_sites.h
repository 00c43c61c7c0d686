/*
 * Waits gathered by site: one kind of wait, under one chain of user functions. Waits for a CPU
 * happen anywhere, so their sites are the threads' names instead.
 */
#pragma once

#include "base/table.h"
#include "query/query.h"
#include "query/wait_log.h"

/* A thread that waited at a site, or whatever ended waits there. */
struct wait_party {
	enum waker_kind kind; /* WAKER_THREAD for one that waited. */
	uint32_t context;
	uint32_t stack; /* The one with the most time; 0 if none was taken. */
	uint64_t ns, stack_ns;
	uint64_t first_start, last_end; /* Of the waits of one that waited. */
};

typedef VECTOR(struct wait_party) wait_parties;

struct wait_site {
	enum wait_kind kind;
	uint64_t ns, longest_ns;
	double count;		 /* With the short waits that those kept stand in for. */
	struct wait_names names; /* Of its commonest stack. */
	/* A hash of those below generated or a language's code; 0 if there is no such code. */
	uint64_t native_calls;
	bool shares_receiver; /* It is one of the two sites of a pool that receives under a lock. */
	/* Its threads did little else, and seem to have had nothing to do; see docs/reading.md. */
	bool idle;
	wait_parties threads, wakers; /* The most time first. */
};

struct wait_sites {
	VECTOR(struct wait_site) sites; /* The most time first. */
	uint64_t idle_ns;
	struct table idle_stacks, numbers; /* By stack and kind. */
};

/* A failure is logged. Free the result either way. */
int wait_sites__gather(struct wait_sites *waits, struct query *query);
/* The same, of a log in place of the query's samples. */
void wait_sites__gather_log(struct wait_sites *waits, struct query *query,
			    const struct wait_log *log);
void wait_sites__free(struct wait_sites *waits);
/* Makes no site idle. */
void wait_sites__unfold(struct wait_sites *waits);

/* Whether that is a wait at an idle site. */
bool wait_sites__is_idle(const struct wait_sites *waits, uint32_t stack, unsigned activity);

/* A number that a wait shares with the others of its site; 0 for a running or runnable thread. */
uint32_t wait_sites__number_of(const struct wait_sites *waits, uint32_t stack, unsigned activity);

/* "a timer", "an interrupt"; and for a thread whose name is not known, "an unknown thread". */
const char *waker_title(enum waker_kind waker);

/* The system call that expanded `frames` are in, such as "futex"; else the kernel function that
 * handles their fault, or NULL. */
const char *kernel_entry_of(const struct functions *functions, const struct frame_list *frames);
