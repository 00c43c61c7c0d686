/* What every file of a recording says of its machine and its events. */
#pragma once

#include <sys/utsname.h>

#include "base/buffer.h"
#include "bpf/records.h"
#include "capture/options.h"
#include "profile/records.h"

/* `recording` points into the rest, and into the options, so neither may move. */
struct recording_facts {
	struct profile_recording recording;
	struct profile_event events[MAX_SAMPLED_EVENTS];
	struct utsname system;
	struct buffer boot_id;
};

void recording_facts__gather(struct recording_facts *facts, const struct recorder_options *options,
			     uint64_t ring_bytes);
void recording_facts__free(struct recording_facts *facts);
