#include "profile/sample_codec.h"

#include "profile/format.h"

enum sample_flag {
	NEW_CONTEXT = 1,
	NEW_CPU = 2,
	NEW_VALUE = 4,
	IS_WAIT = 8,
	NEW_EVENT = 16,
	HAS_EXTENSION = 32,
	IS_MEMORY = 64,
	ALL_FLAGS = 127,
};

static void encode_wait(const struct profile_sample *sample, struct buffer *out)
{
	buffer__add_sleb(out, (int64_t)(sample->value - sample->wait.ns));
	buffer__add_uleb(out, sample->wait.kind);
	buffer__add_uleb(out, sample->wait.waker);
	buffer__add_uleb(out, sample->wait.waker_context);
	buffer__add_uleb(out, sample->wait.waker_stack);
}

void sample__encode(const struct profile_sample *sample, struct profile_sample *previous,
		    struct buffer *out)
{
	const unsigned flags = (sample->context != previous->context ? NEW_CONTEXT : 0) |
			       (sample->cpu != previous->cpu ? NEW_CPU : 0) |
			       (sample->value != previous->value ? NEW_VALUE : 0) |
			       (sample->off_cpu ? IS_WAIT : 0) | (sample->grain ? IS_MEMORY : 0) |
			       (sample->event != previous->event ? NEW_EVENT : 0);

	buffer__add_uleb(out, flags);
	buffer__add_sleb(out, (int64_t)(sample->time - previous->time));
	buffer__add_sleb(out, (int64_t)sample->stack - previous->stack);
	if (flags & NEW_CONTEXT)
		buffer__add_sleb(out, (int64_t)sample->context - previous->context);
	if (flags & NEW_CPU)
		buffer__add_uleb(out, sample->cpu);
	if (flags & NEW_VALUE)
		buffer__add_uleb(out, sample->value);
	if (flags & IS_WAIT)
		encode_wait(sample, out);
	if (flags & NEW_EVENT)
		buffer__add_uleb(out, sample->event);
	if (flags & IS_MEMORY) {
		buffer__add_uleb(out, sample->grain);
		buffer__add_uleb(out, sample->holding);
		buffer__add_uleb(out, sample->age_ns);
	}
	*previous = *sample;
}

static bool decode_wait(struct profile_sample *sample, struct cursor *in)
{
	sample->wait.ns = sample->value - cursor__sleb(in);
	const uint64_t kind = cursor__uleb(in);
	const uint64_t waker = cursor__uleb(in);

	sample->wait.kind = kind < WAIT_KIND_COUNT ? kind : WAIT_OTHER;
	sample->wait.waker = MIN(waker, WAKER_UNKNOWN);
	sample->wait.waker_context = cursor__uleb(in);
	sample->wait.waker_stack = cursor__uleb(in);
	return sample->wait.ns < MAX_TIME;
}

static bool decode_memory(struct profile_sample *sample, struct cursor *in)
{
	sample->grain = cursor__uleb(in);
	const uint64_t holding = cursor__uleb(in);

	sample->holding = MIN(holding, HOLDING_UNKNOWN);
	sample->age_ns = cursor__uleb(in);
	return sample->grain && sample->age_ns < MAX_TIME && !sample->off_cpu;
}

bool sample__decode(struct profile_sample *sample, struct cursor *in)
{
	const uint8_t flags = cursor__u8(in);

	sample->time += cursor__sleb(in);
	sample->stack += (uint32_t)cursor__sleb(in);
	if (flags & NEW_CONTEXT)
		sample->context += (uint32_t)cursor__sleb(in);
	if (flags & NEW_CPU)
		sample->cpu = cursor__uleb(in);
	if (flags & NEW_VALUE)
		sample->value = cursor__uleb(in);
	sample->off_cpu = flags & IS_WAIT;
	sample->wait = (struct profile_wait){ 0 };
	if (sample->off_cpu && !decode_wait(sample, in))
		return false;
	if (flags & NEW_EVENT)
		sample->event = cursor__uleb(in);
	sample->grain = sample->holding = sample->age_ns = 0;
	if ((flags & IS_MEMORY) && !decode_memory(sample, in))
		return false;
	if (flags & HAS_EXTENSION)
		cursor__take(in, cursor__uleb(in));
	return !in->failed && flags <= ALL_FLAGS && sample->time < MAX_TIME &&
	       sample->value < MAX_TIME;
}
