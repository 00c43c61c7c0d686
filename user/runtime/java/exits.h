/*
 * Ways out of a frame whose size HotSpot does not tell: in prologues, epilogues and stubs. They
 * come from the instructions that are about to run, and count only if they lead to a caller.
 */
#pragma once

#include "runtime/java/blobs.h"
#include "unwind/code.h"
#include "unwind/path.h"

/* The caller's registers, in terms of the frame's. A zeroed one leads nowhere. */
struct frame_exit {
	struct location sp, pc, fp;
};

/* One frame's. Taking an exit may replace blobs, so be done with the frame's own by then. */
struct java_step {
	struct jvm *jvm;
	struct generated_step *step;
	const struct machine *machine;
	uint64_t sp;
	struct address_range blob;
	bool may_return_to_c;
};

void java_step__open_code(const struct java_step *step, struct code *code);
/* Sets the step's caller, if a call returns to that pc. `sp` is 0 if it is not known. */
bool java_step__accept(const struct java_step *step, uint64_t pc, uint64_t sp, uint64_t fp);
/* The noted place that compiled code will come to first from `pc`, as far as can be told; or NULL.
 */
struct noted_place *java_step__next_place(const struct java_step *step, struct blob *blob,
					  uint64_t pc);

/* For code that has only just been called, with a frame of `size` bytes, and with a record. */
struct frame_exit exit__at_entry(const struct machine *machine);
struct frame_exit exit__by_size(const struct machine *machine, uint32_t size);
struct frame_exit exit__by_record(const struct machine *machine);

enum run_end {
	RUN_STAYS,   /* In its frame, as far as it was followed. */
	RUN_RETURNS, /* Or jumps through a register. */
	RUN_JUMPS,   /* To another blob. */
};

struct run {
	enum run_end end;
	struct frame_exit exit; /* Unless it stays. */
	uint32_t popped; /* The most bytes that it took off the stack before a call or a jump. */
	struct path path;
};

enum run_reach {
	RUN_SHORT,    /* As far as an epilogue's end; this costs no read of the process. */
	RUN_LONG,     /* Past branches, up to a call or a jump. */
	RUN_SKIPPING, /* It takes each branch that goes ahead. */
};

void run_ahead(const struct java_step *step, enum run_reach reach, struct run *run);
/* For a pc in a method's prologue, which ends at `body` with a frame of that size. */
struct frame_exit exit__by_prologue(const struct java_step *step, uint64_t body, uint32_t size);
/* By any path to a return. It is slow. */
struct frame_exit exit__by_search(const struct java_step *step);

/* What `find` gives, which is kept for that pc: only for code that is never freed. */
struct frame_exit exit__remembered(const struct java_step *step,
				   struct frame_exit (*find)(const struct java_step *step));
void exits__drop(struct jvm *jvm);

/* As java_step__accept. */
bool exit__take(const struct java_step *step, struct frame_exit exit);
