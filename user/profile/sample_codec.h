/* A sample's bytes. Each is coded against the one before it in its section. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/records.h"

/* `previous` is zeroed at a section's start, and then kept by this. */
void sample__encode(const struct profile_sample *sample, struct profile_sample *previous,
		    struct buffer *out);
/* Turns `sample` from the previous one into the next. Its ids are the file's, and unchecked. */
bool sample__decode(struct profile_sample *sample, struct cursor *in);
