#include "profile/loader.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

struct loader *loader__new(const char *path, int fd, struct profile_period period,
			   struct profile *profile, struct string_pool *strings)
{
	struct loader *loader = NEW(struct loader);

	loader->source = (struct source){ .path = string_copy(path), .fd = fd };
	loader->wanted = period;
	decoder__init(&loader->decoder, profile, strings, period);
	profile->format_version = FORMAT_VERSION; /* Until the header says. */
	profile->file_count = 1;
	return loader;
}

void loader__free(struct loader *loader)
{
	if (!loader)
		return;
	source__free(&loader->source);
	decoder__free(&loader->decoder);
	chunk_reader__free(&loader->chunks);
	free(loader);
}

static uint64_t own_time(const struct file_header *header, uint64_t unix_ns)
{
	const __int128 time = (__int128)unix_ns - header->unix_offset_ns;

	return MAX(0, MIN(time, MAX_TIME));
}

static int read_header(struct loader *loader)
{
	struct source *source = &loader->source;
	const struct profile_period wanted = loader->wanted;
	const int error = file_header__read(source->fd, &source->header);

	if (error)
		return error;
	source->period.since = wanted.since ? own_time(&source->header, wanted.since) : 0;
	source->period.until = wanted.until ? own_time(&source->header, wanted.until) : MAX_TIME;
	loader->decoder.period = source->period;
	loader->decoder.profile->format_version = source->header.version;
	loader->span = (struct time_span){ source->header.start, source->header.start };
	loader->offset = FILE_HEADER_SIZE;
	return 0;
}

/* Gives the source the ids that were defined since the last time. */
static void extend_id_maps(struct loader *loader)
{
	struct source *source = &loader->source;

	decoder__imply_event(&loader->decoder);
	while (source->events.count < loader->decoder.events.count)
		vector_push(&source->events, loader->decoder.events.items[source->events.count]);
	source->has_no_values =
		loader->decoder.profile->events.items[FIRST_EVENT].unit == UNIT_SAMPLES;
	while (source->contexts.count < loader->decoder.profile->contexts.count)
		vector_push(&source->contexts, source->contexts.count);
	while (source->stacks.count < loader->decoder.stacks.count)
		vector_push(&source->stacks, loader->decoder.stacks.items[source->stacks.count]);
}

struct tally {
	struct profile *profile;
	struct time_span span;
	profile_visitor *visit;
	void *closure;
};

static int count_sample(const struct profile_sample *sample, void *closure)
{
	struct tally *tally = closure;

	tally->profile->sample_count += !sample->off_cpu && !sample->holding;
	tally->profile->wait_count += sample->off_cpu;
	time_span__include(&tally->span, sample->time);
	return tally->visit ? tally->visit(sample, tally->closure) : 0;
}

static int read_samples(struct loader *loader, const struct chunk *chunk, struct cursor contents,
			profile_visitor *visit, void *closure)
{
	struct tally tally = { loader->decoder.profile, { END_OF_TIME, 0 }, visit, closure };

	extend_id_maps(loader);
	const int result = source__decode(&loader->source, contents, count_sample, &tally);

	if (tally.span.first > tally.span.last)
		return result;
	time_span__include(&loader->span, tally.span.first);
	time_span__include(&loader->span, tally.span.last);
	if (!visit)
		vector_push(&loader->source.chunks,
			    (struct sample_chunk){ *chunk, tally.span.first });
	return result;
}

static int read_chunk(struct loader *loader, profile_visitor *visit, void *closure)
{
	const struct source *source = &loader->source;
	struct cursor contents;
	struct chunk chunk;
	int error = chunk__read(source->fd, &source->header, loader->offset, &chunk);

	if (error)
		return error;
	if (loader->expanded + chunk.expanded_size > expansion_limit(chunk__end(&chunk)))
		return FORMAT_TOO_LARGE;
	error = chunk_reader__load(&loader->chunks, source->fd, &chunk, &contents);
	if (error)
		return error;
	loader->expanded += chunk.expanded_size;
	loader->offset = chunk__end(&chunk);
	if (chunk.kind == CHUNK_DEFINITIONS)
		return decoder__read(&loader->decoder, &contents);
	if (chunk.kind == CHUNK_SAMPLES)
		return read_samples(loader, &chunk, contents, visit, closure);
	loader->decoder.profile->finished = chunk.kind == CHUNK_END;
	return 0;
}

static uint64_t increase(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

static struct profile_counters counters_in_period(const struct decoder *decoder)
{
	const struct profile_counters *before = &decoder->before.counters;
	struct profile_counters counters = decoder->throughout.counters;

	counters.seen_samples = increase(before->seen_samples, counters.seen_samples);
	counters.runnable_ns = increase(before->runnable_ns, counters.runnable_ns);
	counters.allocator_traps = increase(before->allocator_traps, counters.allocator_traps);
	counters.allocator_trap_ns =
		increase(before->allocator_trap_ns, counters.allocator_trap_ns);
	counters.own_cpu_ns = increase(before->own_cpu_ns, counters.own_cpu_ns);
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		counters.lost[cause] = increase(before->lost[cause], counters.lost[cause]);
	return counters;
}

static void summarize(const struct loader *loader)
{
	const struct source *source = &loader->source;
	struct profile *profile = loader->decoder.profile;
	const uint64_t last = MAX(loader->span.last, loader->decoder.progress.time);

	profile->recording.id = source->header.recording_id;
	profile->recording.unix_offset_ns = source->header.unix_offset_ns;
	profile->counters = counters_in_period(&loader->decoder);
	profile->start = MIN(MAX(loader->span.first, source->period.since), last);
	profile->end = MAX(MIN(last, source->period.until), profile->start);
	profile->start_unix_ns = profile->start + source->header.unix_offset_ns;
	profile->file_bytes = loader->offset;
}

int loader__read(struct loader *loader, profile_visitor *visit, void *closure)
{
	int result = loader->offset ? 0 : read_header(loader);

	if (result)
		return result;
	while (!result && !loader->decoder.profile->finished)
		result = read_chunk(loader, visit, closure);
	summarize(loader);
	return result;
}

static bool has_writer(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int loader__read_all(struct loader *loader)
{
	const struct source *source = &loader->source;
	/* Asked first, since the writer may finish while this reads. */
	const bool growing = has_writer(source->fd);
	const int error = loader__read(loader, NULL, NULL);

	if (growing && (error == FORMAT_CUT || (error == FORMAT_FOREIGN && !loader->offset)))
		loader->decoder.profile->growing = true;
	else if (error == FORMAT_CUT)
		log_warning(
			"%s is incomplete: its recorder was killed, its disk was full, or it was "
			"cut short. Showing what is there.",
			source->path);
	else if (error == FORMAT_DAMAGED && loader->offset)
		log_warning("%s is damaged: the chunk at byte %" PRIu64 " has a wrong checksum. "
			    "Showing only what comes before it.",
			    source->path, loader->offset);
	else if (error)
		return error;
	else if ((uint64_t)lseek(source->fd, 0, SEEK_END) > loader->offset)
		log_warning("%s has more bytes after its end, which are ignored. To read several "
			    "profiles as one, put them in a folder.",
			    source->path);
	return 0;
}

struct source loader__take_source(struct loader *loader)
{
	const struct source source = loader->source;

	loader->source = (struct source){ .fd = -1 };
	return source;
}
