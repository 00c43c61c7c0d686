/*
 * The profile reader, behind the checksums and the compression. An input is a run of chunks, each
 * a kind, a 16-bit size and its contents, to which this adds the framing. Two flags in the kind
 * begin a second file, and pass the contents on as if they were already compressed. With a third,
 * the second file's start and clock follow. The input is also tried as a file, and as a name.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "fuzz.h"
#include "profile/checksum.h"
#include "profile/format.h"
#include "profile/profile.h"
#include "profile/series.h"

enum {
	KIND_MASK = 7,
	HAS_TIMES = 0x20,
	STARTS_FILE = 0x40,
	IS_COMPRESSED = 0x80,
	RECORDING_ID = 1
};

static char folder[] = "/tmp/bpfthr-fuzz-XXXXXX";
static char paths[2][sizeof(folder) + 2];

static void remove_folder(void)
{
	unlink(paths[0]);
	unlink(paths[1]);
	rmdir(folder);
}

static void make_folder(void)
{
	if (!mkdtemp(folder))
		abort();
	for (int i = 0; i < 2; i++)
		snprintf(paths[i], sizeof(paths[i]), "%s/%c", folder, 'a' + i);
	atexit(remove_folder);
}

static void add_header(struct buffer *file, uint64_t start, uint64_t unix_offset_ns)
{
	buffer__add_string(file, FORMAT_MAGIC);
	buffer__add_number(file, FORMAT_VERSION, 4);
	buffer__add_number(file, checksum(file->bytes, file->size), 4);
	buffer__add_number(file, RECORDING_ID, 8);
	buffer__add_number(file, start, 8);
	buffer__add_number(file, unix_offset_ns, 8);
	buffer__add_number(file, checksum(file->bytes, file->size), 4);
}

/* As one of zstd's raw blocks. */
static void add_block(struct buffer *out, struct cursor contents, bool starts_frame,
		      bool ends_frame)
{
	if (starts_frame)
		buffer__add(out, "\x28\xb5\x2f\xfd\x00\x40", 6);
	buffer__add_number(out, contents.size << 3 | ends_frame, 3);
	buffer__add(out, contents.bytes, contents.size);
}

static void add_chunk(struct buffer *file, uint8_t flags, struct cursor contents, bool *in_stream)
{
	const unsigned kind = flags & KIND_MASK;
	AUTO(buffer__free) struct buffer payload = { 0 };
	const size_t start = file->size;
	size_t expanded_size = contents.size;

	buffer__room(&payload, 1);
	if (flags & IS_COMPRESSED) {
		expanded_size = cursor__u32(&contents);
		const struct cursor rest = cursor__slice(&contents, cursor__left(&contents));

		buffer__add(&payload, rest.bytes, rest.size);
	} else {
		add_block(&payload, contents, kind != CHUNK_DEFINITIONS || !*in_stream,
			  kind != CHUNK_DEFINITIONS);
	}
	*in_stream |= kind == CHUNK_DEFINITIONS;
	buffer__add_number(file, kind, 1);
	buffer__add_number(file, payload.size, 3);
	buffer__add_number(file, expanded_size, 4);
	buffer__add_number(file, checksum(payload.bytes, payload.size), 4);
	buffer__add_number(
		file, checksum_at(RECORDING_ID, start, file->bytes + start, file->size - start), 4);
	buffer__add(file, payload.bytes, payload.size);
}

struct times {
	uint64_t start, unix_offset_ns;
};

static void replace_contents(const char *path, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);

	if (file_write_all(fd, bytes, size) != 0 || ftruncate(fd, (off_t)size) != 0)
		abort();
}

/* Gives the times of the next file. */
static struct times write_file(const char *path, struct times times, struct cursor *in)
{
	AUTO(buffer__free) struct buffer file = { 0 };
	struct times next = { 2000 * SECOND, 50 * SECOND };
	bool in_stream = false;

	add_header(&file, times.start, times.unix_offset_ns);
	while (cursor__left(in)) {
		const uint8_t flags = cursor__u8(in);

		if ((flags & STARTS_FILE) && (flags & HAS_TIMES)) {
			next.start = cursor__u64(in);
			next.unix_offset_ns = cursor__u64(in);
		}
		if (flags & STARTS_FILE)
			break;
		add_chunk(&file, flags, cursor__slice(in, cursor__u16(in)), &in_stream);
	}
	replace_contents(path, file.bytes, file.size);
	return next;
}

static void check_threads(const struct profile *profile)
{
	vector_for_each(process, &profile->processes)
		assert(process->parent_thread < profile->threads.count);
	vector_for_each(thread, &profile->threads)
		assert(thread->process < profile->processes.count &&
		       strlen(thread->comm) <= MAX_TEXT_SIZE);
	vector_for_each(program, &profile->programs)
		assert(program->process < profile->processes.count &&
		       program->exec_thread < profile->threads.count &&
		       !program->arguments[program->arguments_size]);
	vector_for_each(context, &profile->contexts)
		assert(context->thread < profile->threads.count &&
		       context->program < profile->programs.count &&
		       context->cgroup < profile->cgroups.count && context->comm);
	for (size_t first = 0; first < profile->processes.count; first++)
		for (size_t at = first, steps = 0; at && steps < 1000; steps++) {
			at = profile->threads.items[profile->processes.items[at].parent_thread]
				     .process;
			assert(at != first);
		}
}

static void check_stacks(const struct profile *profile)
{
	vector_for_each(frame, &profile->frames)
		assert(frame->symbol && frame->file);
	vector_for_each(location, &profile->locations)
		assert(location->module < profile->modules.count &&
		       location->first_frame + location->frame_count <= profile->frames.count);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct profile_stack *node = &profile->stacks.items[i];

		assert(node->parent < i && node->location < profile->locations.count &&
		       node->end < STACK_END_COUNT);
	}
}

struct check {
	const struct profile *profile;
	uint64_t count, time;
};

static int check_sample(const struct profile_sample *sample, void *closure)
{
	struct check *check = closure;
	const struct profile *profile = check->profile;

	assert(sample->event < profile->events.count);
	assert(MAX(sample->context, sample->wait.waker_context) < profile->contexts.count);
	assert(MAX(sample->stack, sample->wait.waker_stack) < profile->stacks.count);
	assert(sample->time >= check->time && sample->time >= profile->start &&
	       sample->time <= profile->end);
	check->time = sample->time;
	check->count += !sample->holding;
	return 0;
}

static void check_load(const char *path, struct profile_period period)
{
	struct profile *profile;

	if (profile__load(path, period, &profile) != 0)
		return;
	struct check check = { .profile = profile };
	const int error = profile__visit_by_time(profile, check_sample, &check);

	assert(!error && check.count == profile->sample_count + profile->wait_count);
	check_threads(profile);
	check_stacks(profile);
	profile__free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor__over(data, size);
	AUTO_FREE char *text = string_copy_n((const char *)data, size);
	struct series_name name;

	if (!paths[0][0])
		make_folder();
	series_name__parse(text, &name);
	replace_contents(paths[0], data, size);
	check_load(paths[0], (struct profile_period){ 0 });
	const struct times second =
		write_file(paths[0], (struct times){ 1000 * SECOND, 100 * SECOND }, &in);

	write_file(paths[1], second, &in);
	check_load(paths[0], (struct profile_period){ .since = 1100 * SECOND + MILLISECOND });
	check_load(folder, (struct profile_period){ 0 });
	return 0;
}
