#include "profile/source.h"

#include "base/log.h"
#include "profile/foreign.h"
#include "profile/sample_codec.h"

void source__free(struct source *source)
{
	free(source->path);
	cleanup_close(&source->fd);
	vector_free(&source->events);
	vector_free(&source->contexts);
	vector_free(&source->stacks);
	vector_free(&source->chunks);
	*source = (struct source){ .fd = -1 };
}

static inline bool translate(const struct id_map *map, uint32_t *id)
{
	if (*id >= map->count)
		return false;
	*id = map->items[*id];
	return true;
}

/* A wait that reaches outside the period is cut to the part inside. A period begins with the memory
 * that is held by then, as a file does. */
static inline bool keep_within(struct profile_sample *sample, struct profile_period period)
{
	if (sample->holding && sample->time < period.since) {
		sample->age_ns += period.since - sample->time;
		sample->time = period.since;
	}
	if (!sample->wait.ns)
		return sample->time >= period.since && sample->time < period.until;
	const uint64_t from = MAX(sample->time, period.since);
	const uint64_t to = MIN(sample->time + sample->wait.ns, period.until);

	if (from >= to)
		return false;
	sample->value = (unsigned __int128)sample->value * (to - from) / sample->wait.ns;
	sample->wait.ns = to - from;
	sample->time = from;
	return true;
}

static inline bool translate_sample(const struct source *source, struct profile_sample *sample)
{
	sample->time = shifted_time(sample->time, source->shift);
	if (!translate(&source->contexts, &sample->context) ||
	    !translate(&source->stacks, &sample->stack))
		return false;
	if (!sample->off_cpu) {
		sample->value = source->has_no_values ? 1 : sample->value;
		return translate(&source->events, &sample->event);
	}
	sample->event = WAITS_EVENT;
	return translate(&source->contexts, &sample->wait.waker_context) &&
	       translate(&source->stacks, &sample->wait.waker_stack);
}

static int decode_section(const struct source *source, struct cursor in, profile_visitor *visit,
			  void *closure)
{
	struct profile_sample stored = { 0 };

	while (cursor__left(&in)) {
		if (!sample__decode(&stored, &in))
			return FORMAT_MALFORMED;
		struct profile_sample sample = stored;

		if (!keep_within(&sample, source->period))
			continue;
		if (!translate_sample(source, &sample))
			return FORMAT_MALFORMED;
		const int result = visit(&sample, closure);

		if (result)
			return result;
	}
	return 0;
}

int source__decode(const struct source *source, struct cursor contents, profile_visitor *visit,
		   void *closure)
{
	int result = 0;

	while (!result && cursor__left(&contents)) {
		uint64_t section;
		const struct cursor body = next_section(&contents, &section);

		if (section == SECTION_SAMPLES)
			result = decode_section(source, body, visit, closure);
	}
	return contents.failed ? FORMAT_MALFORMED : result;
}

const char *source__explain(int error)
{
	switch (error) {
	case FORMAT_FOREIGN:
		return "it is not a bpfthr profile. Make one with `bpfthr record`";
	case FORMAT_NEWER:
		return "it is from a newer version of bpfthr. Upgrade to read it";
	case FORMAT_CUT:
		return "it was cut short while being read. Try again";
	case FORMAT_DAMAGED:
		return "it is damaged (a checksum is wrong). Copy or record it again";
	case FORMAT_MALFORMED:
		return "its contents are malformed. Record it again";
	case FORMAT_TOO_LARGE:
		return "it is past the profile format's limits. Record or read a shorter period";
	case -EINVAL:
		return "it is not a regular file or a folder. Save the profile to a file first";
	case -ENOENT:
		return "there is no such file. Name a profile with -i, or make one with `bpfthr record`";
	case -EACCES:
		return "permission denied. Read it as its owner, or with sudo";
	case -EMFILE:
		return "too many open files. Raise the limit with `ulimit -n`";
	default:
		return strerror(-error);
	}
}

int source__log_failure(const char *path, int error)
{
	AUTO_FREE char *kind = error == FORMAT_FOREIGN ? foreign_file_explain(path) : NULL;

	return log_error(error, "cannot read %s: %s.", path, kind ?: source__explain(error));
}
