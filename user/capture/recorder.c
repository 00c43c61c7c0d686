#include "capture/recorder.h"

#include <stdatomic.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file_client.h"
#include "base/log.h"
#include "binary/block_cache.h"
#include "capture/accounting.h"
#include "capture/recording_facts.h"
#include "capture/upkeep.h"
#include "capture/wait_pacing.h"

#define CHORE_INTERVAL (250 * MILLISECOND)
/* A program that has just woken us maps its libraries next. */
#define FIRST_FOLLOW_UP (2 * MILLISECOND)
#define NEW_CODE_FOLLOW_UP (100 * MILLISECOND)
/* An exited task is sampled while its memory is freed. */
#define TEARDOWN_SILENCE (50 * MILLISECOND)
/* So that samples mostly reach the disk together with their names. */
#define NAMING_GRACE (20 * MILLISECOND)
#define CACHE_PER_HZ (2 * KIB)
#define LARGEST_CACHE (4 * MIB)

enum {
	ROUND_PRIORITY = -10,
	HASTE = 8,
};

/* A file from its start until the namer has closed it. */
struct open_file {
	struct recorder *recorder;
	struct profile_writer *writer;
	recorder_file_closed *closed;
	void *closure;
	struct profile_counters before, counters; /* The recorder's at its start; its own. */
	uint64_t samples_before;
	uint64_t end;
	bool is_last;
};

struct recorder {
	const struct recorder_options *options;
	struct pipeline *pipeline;
	struct open_file *file;
	struct recording_facts facts;
	struct accounting accounting;
	struct wait_pacing waits;
	uint32_t rate_hz;
	uint64_t sleep_ns, next_round;
	uint64_t chores_done_at;
	size_t advice_told;
	_Atomic uint64_t unwritten_samples; /* Of the closed files. */
	uint64_t unreported_loss; /* Of files that failed, for the next to report. The namer's. */
	uint64_t file_timeouts;	  /* When the last file was closed. The namer's, as is the next. */
	bool warned_of_timeouts;
};

/* Each mapped file is held open. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

/* At a low rate, few samples come near enough to each other for a block to be used again. */
static void reset_block_cache(const struct recorder_options *options)
{
	block_cache__reset(MIN(options->rate_hz * CACHE_PER_HZ, LARGEST_CACHE));
}

int recorder__new(const struct recorder_options *options, struct recorder **result)
{
	struct pipeline *pipeline;

	allow_many_files();
	reset_block_cache(options);
	const int error = pipeline__new(options, &pipeline);

	if (error)
		return error;
	struct recorder *recorder = *result = NEW(struct recorder);

	recorder->options = options;
	recorder->pipeline = pipeline;
	recorder->rate_hz = options->rate_hz;
	recorder->sleep_ns = options->round_ns;
	recording_facts__gather(&recorder->facts, options, feed__ring_bytes(pipeline->feed));
	recorder->accounting.pipeline = pipeline;
	recorder->waits = (struct wait_pacing){ .pipeline = pipeline,
						.cpu_count = recorder->facts.recording.cpu_count };
	return 0;
}

void recorder__free(struct recorder *recorder)
{
	if (!recorder)
		return;
	pipeline__free(recorder->pipeline);
	recording_facts__free(&recorder->facts);
	free(recorder);
}

static uint64_t kept_samples(const struct pipeline *pipeline)
{
	return pipeline->samples + memory_tracker__samples(pipeline->memory);
}

static void count_file(const struct recorder *recorder, struct open_file *file)
{
	file->end = recorder->pipeline->round_horizon;
	file->counters = accounting__count(&recorder->accounting);
	profile_counters__add(&file->counters, &file->before, -1);
}

static void begin_file(struct recorder *recorder, const struct recorder_file *request,
		       uint64_t start, const struct profile_counters *before)
{
	struct open_file *file = recorder->file = NEW(struct open_file);

	recorder->facts.recording.target = request->description;
	*file = (struct open_file){
		.recorder = recorder,
		.writer = profile_writer__new(request->fd, &recorder->facts.recording, start,
					      request->flush_interval_ns),
		.closed = request->closed,
		.closure = request->closure,
		.before = *before,
		.samples_before = kept_samples(recorder->pipeline),
	};
	pipeline__begin_file(recorder->pipeline, file->writer);
	memory_tracker__begin_file(recorder->pipeline->memory, start, recorder->pipeline->namer);
}

/* Only once a file is named is it known whether all that it needed could be read. */
static void note_timeouts(struct recorder *recorder, struct profile_writer *writer)
{
	static const char note[] =
		"A filesystem, such as NFS or FUSE, did not answer in time, so stacks and names that need its files may be missing.";
	const uint64_t timeouts = file_client__timeouts();
	const bool has_more = timeouts != recorder->file_timeouts;

	if (has_more)
		profile_writer__add_note(writer, note);
	if (has_more && !recorder->warned_of_timeouts)
		log_info("%s", note);
	recorder->warned_of_timeouts = has_more;
	recorder->file_timeouts = timeouts;
}

/* On the naming thread. */
static void close_file(void *closure)
{
	AUTO_FREE struct open_file *file = closure;

	note_timeouts(file->recorder, file->writer);
	/* The last file's naming is its own cost; another's counts towards the next. */
	if (file->is_last) {
		file->counters.own_cpu_ns =
			clock_read(CLOCK_PROCESS_CPUTIME_ID) - file->before.own_cpu_ns;
		file->counters.own_peak_bytes =
			accounting__measure_peak(&file->recorder->accounting);
	}
	const uint64_t inherited_loss = file->recorder->unreported_loss;

	file->counters.seen_samples += inherited_loss;
	file->counters.lost[LOSS_SAMPLE_UNWRITTEN] += inherited_loss;
	profile_writer__advance(file->writer, file->end, &file->counters);
	const struct profile_totals totals = profile_writer__close(file->writer);

	file->recorder->unreported_loss =
		totals.error ? inherited_loss + totals.unwritten_samples : 0;
	file->recorder->unwritten_samples += totals.unwritten_samples;
	if (file->closed)
		file->closed(&totals, file->closure);
}

static void tell_advice(struct recorder *recorder)
{
	const struct string_pool *advice = &recorder->pipeline->advice;

	while (recorder->advice_told < advice->strings.count)
		log_info("%s", string_pool__get(advice, ++recorder->advice_told));
}

void recorder__start(struct recorder *recorder, const struct recorder_file *file)
{
	recorder->chores_done_at = recorder->next_round = clock_now();
	begin_file(recorder, file, recorder->chores_done_at, &(struct profile_counters){ 0 });
	/* A target that fills every core must not keep the rings from being emptied. Without the
	 * privilege, it only matters under such load. */
	if (getpriority(PRIO_PROCESS, gettid()) == 0)
		setpriority(PRIO_PROCESS, gettid(), ROUND_PRIORITY);
	feed__start(recorder->pipeline->feed);
	wait_pacing__start(&recorder->waits);
}

void recorder__report_long_waits(struct recorder *recorder)
{
	wait_pacing__report(&recorder->waits, false);
}

static void take_last_records(struct recorder *recorder, bool is_last)
{
	struct pipeline *pipeline = recorder->pipeline;

	wait_pacing__report(&recorder->waits, true);
	if (is_last)
		feed__stop(pipeline->feed);
	accounting__inspect(&recorder->accounting, END_OF_TIME);
	feed__take_census(pipeline->feed); /* For the CPU time of the threads that go on. */
	pipeline__run_round(pipeline);
	recorder->file->is_last = is_last;
}

/* Returns what the next file's counters start from. */
static struct profile_counters end_file(struct recorder *recorder, bool is_last)
{
	struct pipeline *pipeline = recorder->pipeline;
	struct open_file *file = recorder->file;

	if (!file->is_last)
		take_last_records(recorder, is_last);
	memory_tracker__end_file(pipeline->memory, is_last);
	count_file(recorder, file);
	/* Samples that are still in a ring belong to the next file. */
	if (!is_last)
		file->counters.seen_samples = kept_samples(pipeline) - file->samples_before +
					      profile_counters__lost_samples(&file->counters);
	struct profile_counters next = file->before;

	profile_counters__add(&next, &file->counters, 1);
	accounting__note_thinning(&recorder->accounting);
	pipeline__end_file(pipeline, is_last);
	tell_advice(recorder);
	namer__then(pipeline->namer, close_file, TAKE(recorder->file));
	return next;
}

void recorder__rotate(struct recorder *recorder, const struct recorder_file *file)
{
	const struct profile_counters counted = end_file(recorder, false);

	begin_file(recorder, file, recorder->pipeline->round_horizon, &counted);
}

bool recorder__stop_sampling(struct recorder *recorder)
{
	take_last_records(recorder, true);
	return pipeline__awaits_names(recorder->pipeline);
}

void recorder__stop(struct recorder *recorder)
{
	end_file(recorder, true);
	namer__wait(recorder->pipeline->namer);
}

void recorder__hurry(struct recorder *recorder)
{
	namer__hurry(recorder->pipeline->namer);
}

static void do_chores(struct recorder *recorder, uint64_t now)
{
	struct pipeline *pipeline = recorder->pipeline;

	accounting__inspect(&recorder->accounting, now);
	if (feed__wants_census(pipeline->feed))
		feed__take_census(pipeline->feed);
	wait_pacing__review(&recorder->waits, now);
	namer__begin_work(pipeline->namer);
	history__flush(&pipeline->history);
	count_file(recorder, recorder->file);
	profile_writer__advance(recorder->file->writer, recorder->file->end,
				&recorder->file->counters);
	recorder->chores_done_at = now;
}

/* Code that a runtime has generated must be read before it is freed, or its process exits. */
static uint64_t longest_sleep(const struct recorder *recorder, uint64_t now)
{
	const struct language_locations *languages = &recorder->pipeline->languages;
	const uint64_t round_ns = recorder->options->round_ns;

	if (now - languages->missed_code_at < SECOND)
		return MIN(round_ns / HASTE, NEW_CODE_FOLLOW_UP);
	return now - languages->new_code_at < NEW_CODE_FOLLOW_UP ? MIN(round_ns, NEW_CODE_FOLLOW_UP)
								 : round_ns;
}

static bool is_calm(const struct recorder *recorder, uint64_t now)
{
	return now > recorder->pipeline->last_news + CHORE_INTERVAL && !recorder->options->memory;
}

/* Samples cost half as much in large batches, which do not all begin with cold caches. */
static bool can_samples_wait(const struct recorder *recorder, uint64_t deadline)
{
	const uint64_t now = clock_now();

	return now < MIN(deadline, recorder->chores_done_at + CHORE_INTERVAL) &&
	       is_calm(recorder, now);
}

/* Returns whether it was a full round. Otherwise only the model was brought up to date. */
static bool run_round_if_due(struct recorder *recorder, bool was_called, uint64_t deadline)
{
	if (!was_called && can_samples_wait(recorder, deadline)) {
		upkeep__begin_round(recorder->pipeline);
		if (can_samples_wait(recorder, deadline))
			return false;
	}
	pipeline__run_round(recorder->pipeline);
	return true;
}

void recorder__step(struct recorder *recorder, uint64_t deadline, int wake_fd)
{
	struct pipeline *pipeline = recorder->pipeline;
	const bool was_called =
		feed__wait(pipeline->feed, MIN(deadline, recorder->next_round), wake_fd);
	const bool has_run = run_round_if_due(recorder, was_called, deadline);
	const uint64_t now = clock_now();

	recorder->sleep_ns = MIN(was_called && !is_calm(recorder, now) ? FIRST_FOLLOW_UP
								       : 3 * recorder->sleep_ns,
				 longest_sleep(recorder, now));
	recorder->next_round = now + recorder->sleep_ns;
	if (has_run && now - recorder->chores_done_at >= CHORE_INTERVAL)
		do_chores(recorder, now);
}

size_t recorder__live_threads(const struct recorder *recorder)
{
	return model__size(recorder->pipeline->model).live_threads;
}

bool recorder__target_is_gone(const struct recorder *recorder)
{
	const struct pipeline *pipeline = recorder->pipeline;
	const uint64_t silence = TEARDOWN_SILENCE + 2 * SECOND / recorder->rate_hz;

	/* A preempted task can hold up the lifecycle ring, and with it the first census. */
	return pipeline->horizon && !recorder__live_threads(recorder) &&
	       (!model__size(pipeline->model).threads ||
		pipeline->last_sample_time + silence < pipeline->horizon);
}

int recorder__set_rate(struct recorder *recorder, uint32_t rate_hz)
{
	const int error = feed__set_rate(recorder->pipeline->feed, rate_hz);

	if (!error)
		recorder->rate_hz = rate_hz;
	return error;
}

void recorder__set_cgroup(struct recorder *recorder, uint64_t cgroup_id)
{
	recorder->pipeline->controls->cgroup_id = cgroup_id;
	feed__take_census(recorder->pipeline->feed);
	pipeline__run_round(recorder->pipeline); /* Reads their mappings while they are there. */
}

void recorder__drop_caches(struct recorder *recorder)
{
	file_cache__expire(recorder->pipeline->files, END_OF_TIME);
	reset_block_cache(recorder->options);
	namer__drop_caches(recorder->pipeline->namer);
}

struct recorder_status recorder__status(const struct recorder *recorder)
{
	const struct pipeline *pipeline = recorder->pipeline;
	const struct model_size size = model__size(pipeline->model);
	struct recorder_status status = {
		.counters = accounting__count(&recorder->accounting),
		.samples = kept_samples(pipeline),
		.cpu_ns = pipeline->cpu_ns,
		.continued_waits = pipeline->continued_waits,
		.rate_hz = recorder->rate_hz,
		.threads = size.threads,
		.processes = size.processes,
		.files = file_cache__count(pipeline->files),
	};

	if (recorder->file)
		status.file = profile_writer__totals(recorder->file->writer);
	status.counters.lost[LOSS_SAMPLE_UNWRITTEN] =
		recorder->unwritten_samples + status.file.unwritten_samples;
	return status;
}

const struct profile_recording *recorder__recording(const struct recorder *recorder)
{
	return &recorder->facts.recording;
}

void recorder__flush(struct recorder *recorder)
{
	namer__begin_work(recorder->pipeline->namer);
	namer__await_first_answers(recorder->pipeline->namer, clock_now() + NAMING_GRACE);
	profile_writer__send(recorder->file->writer);
}

void recorder__add_note(struct recorder *recorder, const char *text)
{
	profile_writer__add_note(recorder->file->writer, text);
}
