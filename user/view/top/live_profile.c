#include "view/top/live_profile.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/string_pool.h"
#include "query/holdings.h"

enum {
	MOST_ENTRIES = 150000, /* In one file's tables. */
	MOST_FILE_BYTES = 16 * MIB,
	MOST_KEPT_BYTES = 256 * MIB,
	MOST_KEPT_FILES = 128,
	RECOUNT_SHARE = 50, /* Recounting takes at most one part in so many of the time. */
};

#define FIRST_TICK (300 * MILLISECOND)
#define TICK (900 * MILLISECOND)

struct followed_file {
	int fd;
	struct profile *profile;
	struct query *query;
	struct tally all, fresh; /* What the totals have, and what they have yet to get. */
	struct wait_log wait_log;
	struct wait_sites waits; /* As last judged. */
	size_t threads_at_start; /* A new file would have them too. */
};

struct live_profile {
	atomic_int next_fd;
	atomic_size_t closed_count;
	atomic_bool asked_to_end, ended;

	struct live_state state;
	struct query_options options;
	struct string_pool texts; /* The state's, which outlive the files. */
	bool show_idle, has_begun;
	VECTOR(struct followed_file) open; /* Oldest first. */
	VECTOR(int) kept;
	size_t opened_count, settled_count;
	uint64_t start, lost_in_closed;
	uint64_t next_recount;
	live_saver *save;
	size_t save_count; /* So many files must have settled first. */
};

static int open_temporary(void)
{
	const char *folder = secure_getenv("TMPDIR");

	/* /tmp is often in memory. */
	if (!folder || !*folder)
		folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	AUTO_FREE char *path = string_format("%s/bpfthr-top-XXXXXX", folder);
	const int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return log_error(
			-errno,
			"cannot make a temporary file in %s: %m. Set TMPDIR to another folder.",
			folder);
	unlink(path);
	return fd;
}

static int begin_file(struct live_profile *live)
{
	AUTO_CLOSE int fd = open_temporary();

	if (fd < 0)
		return fd;
	AUTO_CLOSE int for_writer = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	AUTO_CLOSE int for_reader = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (for_writer < 0 || for_reader < 0)
		return log_error(
			-errno,
			"cannot open a temporary file: %m. Raise the limit on open files (ulimit -n).");
	struct followed_file file = { .fd = take_fd(&fd),
				      .profile = profile__follow(take_fd(&for_reader)),
				      .all.keys = TALLY_BOTH,
				      .fresh.keys = TALLY_BOTH };

	file.wait_log.profile = file.profile;
	query__new(file.profile, &live->options, &file.query);
	vector_push(&live->open, file);
	live->opened_count++;
	live->next_fd = take_fd(&for_writer);
	return 0;
}

/* All but its descriptor. */
static void stop_following(struct followed_file *file)
{
	tally__free(&file->all);
	tally__free(&file->fresh);
	wait_log__free(&file->wait_log);
	wait_sites__free(&file->waits);
	query__free(file->query);
	profile__free(file->profile);
}

int live_profile__new(const struct live_options *options, struct live_profile **live)
{
	struct live_profile *made = NEW(struct live_profile);

	made->next_fd = -1;
	made->options.folding = options->folding;
	made->show_idle = options->show_idle;
	made->state.target = "";
	vector_push(&made->state.events,
		    (struct running_totals){
			    .measure = { .event = FIRST_EVENT, .is_cpu = true, .name = "" } });
	const int error = begin_file(made);

	if (error)
		live_profile__free(made);
	else
		*live = made;
	return error;
}

void live_profile__free(struct live_profile *live)
{
	if (!live)
		return;
	const int untaken = live_profile__take_file(live);

	cleanup_close(&untaken);
	vector_for_each(file, &live->open) {
		stop_following(file);
		close(file->fd);
	}
	vector_for_each(fd, &live->kept)
		close(*fd);
	vector_free(&live->open);
	vector_free(&live->kept);
	vector_for_each(totals, &live->state.events)
		running_totals__free(totals);
	vector_free(&live->state.events);
	string_pool__free(&live->texts);
	free(live);
}

int live_profile__take_file(struct live_profile *live)
{
	return atomic_exchange(&live->next_fd, -1);
}

void live_profile__file_closed(UNUSED const struct profile_totals *totals, void *live)
{
	((struct live_profile *)live)->closed_count++;
}

void live_profile__ask_to_end(struct live_profile *live)
{
	live->asked_to_end = true;
}

bool live_profile__is_asked_to_end(const struct live_profile *live)
{
	return live->asked_to_end;
}

void live_profile__end(struct live_profile *live)
{
	live->ended = true;
}

static uint64_t size_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? status.st_size : 0;
}

static bool is_large(const struct followed_file *file)
{
	const struct profile *profile = file->profile;
	/* A thread takes about as much memory as this many stacks. */
	const size_t thread_weight = 16;

	return profile->stacks.count + profile->locations.count + file->all.cells.count +
			       file->wait_log.sums.count +
			       thread_weight * (profile->threads.count + profile->contexts.count) >
		       MOST_ENTRIES + 2 * thread_weight * file->threads_at_start ||
	       size_of(file->fd) > MOST_FILE_BYTES;
}

static void add_event(struct live_profile *live, const struct profile *profile, uint32_t event)
{
	struct measure measure = measure_of_event(profile, event);

	measure.name = string_pool__keep(&live->texts, measure.name);
	vector_push(&live->state.events, (struct running_totals){ .measure = measure });
}

/* Every file of the recording says the same of it. */
static void begin(struct live_profile *live, const struct profile *profile)
{
	live->has_begun = true;
	live->start = profile->start;
	live->state.target = string_pool__keep(&live->texts, profile->recording.target);
	running_totals__free(&live->state.events.items[--live->state.events.count]);
	for (uint32_t event = FIRST_EVENT; event < profile->events.count; event++)
		add_event(live, profile, event);
	if (is_recorded(profile, WAITS_EVENT))
		add_event(live, profile, WAITS_EVENT);
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct followed_file *file = closure;

	if (sample->holding) {
		tally__add_cell(&file->fresh,
				(struct tally_cell){ sample->context,
						     sample->stack,
						     sample->event,
						     ACTIVITY_RUNNING,
						     { .value = held_change_of(sample) } });
		return 0;
	}
	tally__add(&file->fresh, sample);
	if (file->profile->recording.off_cpu)
		wait_log__add(&file->wait_log, sample);
	return 0;
}

/* Returns the time up to which the files now reach. */
static uint64_t catch_up(struct live_profile *live)
{
	struct live_state *state = &live->state;
	uint64_t end = live->start + state->elapsed_ns;

	state->lost_samples = live->lost_in_closed;
	vector_for_each(file, &live->open) {
		const struct profile *profile = file->profile;

		if (profile__catch_up(file->profile, add_sample, file) < 0)
			live_profile__ask_to_end(live);
		if (!live->has_begun && profile->events.count > FIRST_EVENT)
			begin(live, profile);
		file->threads_at_start = file->threads_at_start ?: profile->threads.count - 1;
		state->lost_samples += profile_counters__lost_samples(&profile->counters);
		end = MAX(end, profile->end);
		vector_for_each(totals, &state->events)
			running_totals__call_roll(totals, file->query);
	}
	return end;
}

static void find_idle_waits(struct followed_file *file)
{
	wait_sites__free(&file->waits);
	wait_sites__gather_log(&file->waits, file->query, &file->wait_log);
}

static void tick(struct live_profile *live, uint64_t end)
{
	struct live_state *state = &live->state;

	state->recent_ns = end - live->start - state->elapsed_ns;
	state->elapsed_ns = end - live->start;
	state->ticks++;
	vector_for_each(totals, &state->events) {
		running_totals__clear(totals, SPAN_RECENT);
		vector_for_each(file, &live->open)
			running_totals__add(totals, file->query, &file->fresh, &file->waits,
					    SPAN_RECENT);
	}
	vector_for_each(file, &live->open) {
		vector_for_each(cell, &file->fresh.cells) {
			state->samples +=
				cell->activity == ACTIVITY_RUNNING ? cell->amount.samples : 0;
			tally__add_cell(&file->all, *cell);
		}
		tally__free(&file->fresh);
	}
}

static void drop_oldest_kept(struct live_profile *live)
{
	uint64_t bytes = 0;

	vector_for_each(fd, &live->kept)
		bytes += size_of(*fd);
	while (live->kept.count > MOST_KEPT_FILES ||
	       (live->kept.count > 1 && bytes > MOST_KEPT_BYTES)) {
		bytes -= size_of(live->kept.items[0]);
		close(live->kept.items[0]);
		memmove(live->kept.items, live->kept.items + 1, --live->kept.count * sizeof(int));
	}
}

static void settle_oldest(struct live_profile *live)
{
	struct followed_file *file = live->open.items;

	vector_for_each(totals, &live->state.events)
		running_totals__add(totals, file->query, &file->all, &file->waits, SPAN_CLOSED);
	live->lost_in_closed += profile_counters__lost_samples(&file->profile->counters);
	stop_following(file);
	/* The rows that outlive the file lie among its tables, and would pin their freed pages. */
	malloc_trim(0);
	vector_push(&live->kept, file->fd);
	memmove(file, file + 1, --live->open.count * sizeof(*file));
	live->settled_count++;
	drop_oldest_kept(live);
}

/* Names arrive after the samples that need them, so the open files are counted anew at times. */
static void recount(struct live_profile *live)
{
	vector_for_each(totals, &live->state.events) {
		running_totals__clear(totals, SPAN_OPEN);
		vector_for_each(file, &live->open)
			running_totals__add(totals, file->query, &file->all, &file->waits,
					    SPAN_OPEN);
		running_totals__prune(totals);
	}
}

/* A tick in which all that is open is judged and counted anew, and what has closed is settled. */
static void tick_thoroughly(struct live_profile *live, uint64_t end, size_t closed_count)
{
	const uint64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	vector_for_each(file, &live->open)
		if (!live->show_idle)
			find_idle_waits(file);
	tick(live, end);
	while (live->settled_count < closed_count)
		settle_oldest(live);
	recount(live);
	live->next_recount =
		clock_now() + RECOUNT_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
}

const struct live_state *live_profile__update(struct live_profile *live)
{
	struct live_state *state = &live->state;

	/* These are read first: whatever they tell of is then in the files. */
	state->ended = live->ended;
	const size_t closed_count = live->closed_count;
	const uint64_t end = catch_up(live);

	if (!state->ended &&
	    end - live->start - state->elapsed_ns < (state->ticks ? TICK : FIRST_TICK))
		return state;
	vector_for_each(file, &live->open)
		query__catch_up(file->query);
	if (live->settled_count < closed_count || clock_now() >= live->next_recount)
		tick_thoroughly(live, end, closed_count);
	else
		tick(live, end);
	if (live->save && (state->ended || live->settled_count >= live->save_count)) {
		live->save(live->kept.items, live->kept.count,
			   live->kept.count == live->settled_count);
		live->save = NULL;
	}
	if (!state->ended && live->next_fd < 0 && is_large(vector_last(&live->open)) &&
	    begin_file(live))
		live_profile__ask_to_end(live);
	return state;
}

void live_profile__save(struct live_profile *live, live_saver *save)
{
	if (live->save || (live->next_fd < 0 && begin_file(live)))
		return;
	live->save = save;
	live->save_count = live->opened_count - 1;
}
