#include "view/top/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/string_pool.h"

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
	struct tally all, fresh; /* What the standings have, and what they have yet to get. */
	size_t threads_at_start; /* A new file would have them too. */
};

struct top_feed {
	atomic_int next_fd;
	atomic_size_t closed_count;
	atomic_bool asked_to_end, ended;

	struct feed_state state;
	struct query_options options;
	struct string_pool texts; /* The state's, which outlive the files. */
	bool has_begun;
	VECTOR(struct followed_file) open; /* Oldest first. */
	VECTOR(int) kept;
	size_t opened_count, settled_count;
	uint64_t start, lost_in_closed;
	uint64_t next_recount;
	feed_saver *save;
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

static int begin_file(struct top_feed *feed)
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

	query__new(file.profile, &feed->options, &file.query);
	vector_push(&feed->open, file);
	feed->opened_count++;
	feed->next_fd = take_fd(&for_writer);
	return 0;
}

/* All but its descriptor. */
static void stop_following(struct followed_file *file)
{
	tally__free(&file->all);
	tally__free(&file->fresh);
	query__free(file->query);
	profile__free(file->profile);
}

int top_feed__new(struct top_feed **feed)
{
	struct top_feed *made = NEW(struct top_feed);

	made->next_fd = -1;
	made->state.target = "";
	vector_push(&made->state.events,
		    (struct standings){
			    .measure = { .event = FIRST_EVENT, .is_cpu = true, .name = "" } });
	const int error = begin_file(made);

	if (error)
		top_feed__free(made);
	else
		*feed = made;
	return error;
}

void top_feed__free(struct top_feed *feed)
{
	if (!feed)
		return;
	const int untaken = top_feed__take_file(feed);

	cleanup_close(&untaken);
	vector_for_each(file, &feed->open) {
		stop_following(file);
		close(file->fd);
	}
	vector_for_each(fd, &feed->kept)
		close(*fd);
	vector_free(&feed->open);
	vector_free(&feed->kept);
	vector_for_each(standings, &feed->state.events)
		standings__free(standings);
	vector_free(&feed->state.events);
	string_pool__free(&feed->texts);
	free(feed);
}

int top_feed__take_file(struct top_feed *feed)
{
	return atomic_exchange(&feed->next_fd, -1);
}

void top_feed__file_closed(UNUSED const struct profile_totals *totals, void *feed)
{
	((struct top_feed *)feed)->closed_count++;
}

void top_feed__ask_to_end(struct top_feed *feed)
{
	feed->asked_to_end = true;
}

bool top_feed__is_asked_to_end(const struct top_feed *feed)
{
	return feed->asked_to_end;
}

void top_feed__end(struct top_feed *feed)
{
	feed->ended = true;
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
			       thread_weight * (profile->threads.count + profile->contexts.count) >
		       MOST_ENTRIES + 2 * thread_weight * file->threads_at_start ||
	       size_of(file->fd) > MOST_FILE_BYTES;
}

static void add_event(struct top_feed *feed, const struct profile *profile, uint32_t event)
{
	struct measure measure = measure_of_event(profile, event);

	measure.name = string_pool__keep(&feed->texts, measure.name);
	vector_push(&feed->state.events, (struct standings){ .measure = measure });
}

/* Every file of the recording says the same of it. */
static void begin(struct top_feed *feed, const struct profile *profile)
{
	feed->has_begun = true;
	feed->start = profile->start;
	feed->state.target = string_pool__keep(&feed->texts, profile->recording.target);
	standings__free(&feed->state.events.items[--feed->state.events.count]);
	for (uint32_t event = FIRST_EVENT; event < profile->events.count; event++)
		add_event(feed, profile, event);
	if (is_recorded(profile, WAITS_EVENT))
		add_event(feed, profile, WAITS_EVENT);
}

/* Returns the time up to which the files now reach. */
static uint64_t catch_up(struct top_feed *feed)
{
	struct feed_state *state = &feed->state;
	uint64_t end = feed->start + state->elapsed_ns;

	state->lost_samples = feed->lost_in_closed;
	vector_for_each(file, &feed->open) {
		const struct profile *profile = file->profile;

		if (profile__catch_up(file->profile, tally__visit, &file->fresh) < 0)
			top_feed__ask_to_end(feed);
		if (!feed->has_begun && profile->events.count > FIRST_EVENT)
			begin(feed, profile);
		file->threads_at_start = file->threads_at_start ?: profile->threads.count - 1;
		state->lost_samples += profile_counters__lost_samples(&profile->counters);
		end = MAX(end, profile->end);
		vector_for_each(standings, &state->events)
			standings__call_roll(standings, file->query);
	}
	return end;
}

static void tick(struct top_feed *feed, uint64_t end)
{
	struct feed_state *state = &feed->state;

	state->recent_ns = end - feed->start - state->elapsed_ns;
	state->elapsed_ns = end - feed->start;
	state->ticks++;
	vector_for_each(standings, &state->events) {
		standings__clear(standings, SPAN_RECENT);
		vector_for_each(file, &feed->open)
			standings__add(standings, file->query, &file->fresh, SPAN_RECENT);
	}
	vector_for_each(file, &feed->open) {
		vector_for_each(cell, &file->fresh.cells) {
			state->samples +=
				cell->activity == ACTIVITY_RUNNING ? cell->amount.samples : 0;
			tally__add_cell(&file->all, *cell);
		}
		tally__free(&file->fresh);
	}
}

static void drop_oldest_kept(struct top_feed *feed)
{
	uint64_t bytes = 0;

	vector_for_each(fd, &feed->kept)
		bytes += size_of(*fd);
	while (feed->kept.count > MOST_KEPT_FILES ||
	       (feed->kept.count > 1 && bytes > MOST_KEPT_BYTES)) {
		bytes -= size_of(feed->kept.items[0]);
		close(feed->kept.items[0]);
		memmove(feed->kept.items, feed->kept.items + 1, --feed->kept.count * sizeof(int));
	}
}

static void settle_oldest(struct top_feed *feed)
{
	struct followed_file *file = feed->open.items;

	vector_for_each(standings, &feed->state.events)
		standings__add(standings, file->query, &file->all, SPAN_CLOSED);
	feed->lost_in_closed += profile_counters__lost_samples(&file->profile->counters);
	stop_following(file);
	/* The rows that outlive the file lie among its tables, and would pin their freed pages. */
	malloc_trim(0);
	vector_push(&feed->kept, file->fd);
	memmove(file, file + 1, --feed->open.count * sizeof(*file));
	feed->settled_count++;
	feed->next_recount = 0;
	drop_oldest_kept(feed);
}

/* Names arrive after the samples that need them, so the open files are counted anew at times. */
static void recount(struct top_feed *feed)
{
	const uint64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	vector_for_each(standings, &feed->state.events) {
		standings__clear(standings, SPAN_OPEN);
		vector_for_each(file, &feed->open)
			standings__add(standings, file->query, &file->all, SPAN_OPEN);
		standings__prune(standings);
	}
	feed->next_recount =
		clock_now() + RECOUNT_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
}

const struct feed_state *top_feed__update(struct top_feed *feed)
{
	struct feed_state *state = &feed->state;

	/* These are read first: whatever they tell of is then in the files. */
	state->ended = feed->ended;
	const size_t closed_count = feed->closed_count;
	const uint64_t end = catch_up(feed);

	if (!state->ended &&
	    end - feed->start - state->elapsed_ns < (state->ticks ? TICK : FIRST_TICK))
		return state;
	tick(feed, end);
	while (feed->settled_count < closed_count)
		settle_oldest(feed);
	if (clock_now() >= feed->next_recount)
		recount(feed);
	if (feed->save && (state->ended || feed->settled_count >= feed->save_count)) {
		feed->save(feed->kept.items, feed->kept.count,
			   feed->kept.count == feed->settled_count);
		feed->save = NULL;
	}
	if (!state->ended && feed->next_fd < 0 && is_large(vector_last(&feed->open)) &&
	    begin_file(feed))
		top_feed__ask_to_end(feed);
	return state;
}

void top_feed__save(struct top_feed *feed, feed_saver *save)
{
	if (feed->save || (feed->next_fd < 0 && begin_file(feed)))
		return;
	feed->save = save;
	feed->save_count = feed->opened_count - 1;
}
