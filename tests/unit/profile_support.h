/* Writing seeded profiles, and describing samples as text so that they can be compared. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"
#include "profile/writer.h"

struct test_file {
	uint64_t recording_id, start;
	int64_t unix_offset_ns;
	size_t samples, flush_every;
	unsigned seed;
};

/* Samples are a millisecond apart. Appends a line to `expected` for each, in the file's order. */
struct profile_totals write_test_file(const char *path, const struct test_file *file,
				      struct buffer *expected);
/* The same lines for a loaded profile. The caller frees them. */
char *describe_samples(const struct profile *profile);

/* cmocka fixtures: the test runs in an empty folder of its own, and messages are kept. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
/* What was logged since the last call, valid until the next message. */
const char *take_messages(void);
