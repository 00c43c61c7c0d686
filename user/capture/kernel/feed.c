#include "capture/kernel/feed.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/kernel/cpu_events.h"
#include "capture/kernel/hooks.h"
#include "capture/kernel/requirements.h"

/* Each pass marks at least one more generation of descendants. */
enum {
	MAX_MARKING_PASSES = 64
};

struct feed {
	const struct recorder_options *options;
	struct reorder_queue *queue;
	struct buffer_sizes sizes;
	struct bpf_side *side;
	struct cpu_events *cpu_events;
	struct hooks hooks;
	struct ring event_ring, code_ring;
	VECTOR(struct ring) sample_rings;
	VECTOR(const struct stack_record *) batch;
	int epoll_fd;
	uint64_t horizon;
	uint64_t lost_events, skipped_runs, failed_marks; /* As last noticed. */
	bool wants_census;
};

int feed__open_ring(struct feed *feed, struct ring *ring, int fd, size_t size,
		    size_t longest_record)
{
	/* Edge-triggered, since a ring counts as readable with a single record in it. */
	epoll_ctl(feed->epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return ring__open(ring, fd, size, longest_record);
}

static int open_rings(struct feed *feed)
{
	const struct buffer_sizes *sizes = &feed->sizes;
	const size_t stack_bytes = MIN(sizes->sample_ring / 4, MAX_STACK_COPY);
	int error = feed__open_ring(feed, &feed->event_ring, bpf_side__event_ring_fd(feed->side),
				    sizes->event_ring, sizeof(struct task_event) + MAX_EVENT_TEXT);

	error = error
			?: feed__open_ring(feed, &feed->code_ring,
					   bpf_side__code_ring_fd(feed->side), sizes->event_ring,
					   RING_HEADER + sizeof(struct code_piece) +
						   MAX_CODE_PIECE);
	vector_resize(&feed->sample_rings, sizes->sample_ring_count);
	for (uint32_t i = 0; !error && i < sizes->sample_ring_count; i++)
		error = feed__open_ring(feed, &feed->sample_rings.items[i],
					bpf_side__sample_ring_fd(feed->side, i), sizes->sample_ring,
					stack_bytes + COPY_BLOCK +
						TRAILER_ENTRIES * sizeof(union trailer_entry));
	return error;
}

/* Takes `fd`, which may be an error. */
static int run_iterator(int fd, struct buffer *output)
{
	AUTO_CLOSE int iterator = fd;

	if (iterator < 0)
		return iterator;
	int error;

	do /* The kernel pauses after a million tasks without output. */
		error = file_read_all(iterator, SIZE_MAX, output);
	while (error == -EAGAIN);
	return error ? log_error(error, "cannot list the tasks: %s.", strerror(-error)) : 0;
}

/* Returns how many tasks it marked. */
static int list_tasks(struct feed *feed)
{
	AUTO(buffer__free) struct buffer listing = { 0 };
	const int error = run_iterator(bpf_side__open_census(feed->side), &listing);
	const struct task_event *events = (const struct task_event *)listing.bytes;
	int marked = 0;

	for (size_t i = 0; i < listing.size / sizeof(*events); i++) {
		reorder_queue__add(feed->queue, HAPPENING_TASK_EVENT, events[i].time, NULL, 0)
			->event = events[i];
		marked += events[i].origin.newly_marked;
		if (events[i].origin.newly_marked && feed->options->target.kind == TARGET_THREADS)
			bpf_side__add_root_process(feed->side, events[i].who.pid);
	}
	return error ?: marked;
}

static int adopt_waiting_tasks(struct feed *feed)
{
	AUTO(buffer__free) struct buffer nothing = { 0 };

	if (!feed->options->off_cpu)
		return 0;
	return run_iterator(bpf_side__open_wait_adoption(feed->side), &nothing);
}

static int mark_target(struct feed *feed)
{
	int marked = list_tasks(feed);

	/* A task may be listed before its parent is marked, or be forked meanwhile. */
	for (int pass = 1; marked > 0 && pass < MAX_MARKING_PASSES; pass++)
		marked = list_tasks(feed);
	bpf_side__close_roots(feed->side);
	return marked < 0 ? marked : adopt_waiting_tasks(feed);
}

static int open_feed(struct feed *feed)
{
	const struct recorder_options *options = feed->options;
	int error = requirements_check();

	if (error)
		return error;
	const int cpu_count = libbpf_num_possible_cpus();

	feed->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (cpu_count <= 0 || feed->epoll_fd < 0)
		return log_error(
			-errno,
			"cannot start recording: %m. Mount /sys, and allow more open files.");
	feed->sizes = buffer_sizes__choose(options, cpu_count);
	if (options->ring_bytes / 2 > feed__ring_bytes(feed))
		log_warning("--buffer is cut to %s, since a CPU's ring holds at most %s.",
			    units_size(feed__ring_bytes(feed)).text,
			    units_size(feed->sizes.sample_ring).text);
	error = bpf_side__new(options, &feed->sizes, cpu_count, &feed->side) ?: open_rings(feed);
	if (error)
		return error;

	const struct cpu_events_options events = {
		.events = &options->events,
		.count = options->count,
		.rate_hz = options->rate_hz,
		.cpu_count = cpu_count,
		.side_band_size = feed->sizes.side_band,
		.program_fd = bpf_program__fd(bpf_side__sampler(feed->side, SOURCE_TIMER)),
		.epoll_fd = feed->epoll_fd,
	};

	/* The side band first, so that it covers every task that the programs report. */
	return cpu_events__new(&events, &feed->cpu_events)
		?: bpf_side__attach(feed->side) ?: hooks__attach(&feed->hooks, &options->events, feed->side) ?: mark_target(feed);
}

int feed__new(const struct recorder_options *options, struct reorder_queue *queue,
	      struct feed **result)
{
	struct feed *feed = NEW(struct feed);

	*feed = (struct feed){ .options = options, .queue = queue, .epoll_fd = -1 };
	const int error = open_feed(feed);

	if (error)
		feed__free(feed);
	else
		*result = feed;
	return error;
}

void feed__free(struct feed *feed)
{
	if (!feed)
		return;
	hooks__detach(&feed->hooks);
	cpu_events__free(feed->cpu_events);
	vector_for_each(ring, &feed->sample_rings)
		ring__close(ring);
	vector_free(&feed->sample_rings);
	vector_free(&feed->batch);
	ring__close(&feed->event_ring);
	ring__close(&feed->code_ring);
	bpf_side__free(feed->side);
	cleanup_close(&feed->epoll_fd);
	free(feed);
}

struct bpf_side *feed__bpf_side(struct feed *feed)
{
	return feed->side;
}

uint64_t feed__ring_bytes(const struct feed *feed)
{
	return feed->sizes.sample_ring_count * feed->sizes.sample_ring;
}

void feed__start(struct feed *feed)
{
	struct controls *controls = bpf_side__controls(feed->side);

	controls->waits_from = clock_now();
	__atomic_store_n(&controls->period_ns, SECOND / feed->options->rate_hz, __ATOMIC_SEQ_CST);
	cpu_events__set_sampling(feed->cpu_events, true);
}

int feed__set_rate(struct feed *feed, uint32_t rate_hz)
{
	const int error = cpu_events__set_rate(feed->cpu_events, rate_hz);

	if (!error)
		bpf_side__controls(feed->side)->period_ns = SECOND / rate_hz;
	return error;
}

void feed__stop(struct feed *feed)
{
	bpf_side__controls(feed->side)->period_ns = 0;
	bpf_side__controls(feed->side)->long_wait_ns = 0;
	cpu_events__set_sampling(feed->cpu_events, false);
}

bool feed__wait(struct feed *feed, uint64_t deadline, int wake_fd)
{
	const uint64_t now = clock_now();
	const struct timespec timeout = timespec_of(deadline > now ? deadline - now : 0);
	struct pollfd fds[] = { { feed->epoll_fd, POLLIN, 0 }, { wake_fd, POLLIN, 0 } };
	struct epoll_event woken[16];

	if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) <= 0 || !fds[0].revents)
		return false;
	while (epoll_wait(feed->epoll_fd, woken, ARRAY_SIZE(woken), 0) == ARRAY_SIZE(woken))
		;
	cpu_events__follow_hotplug(feed->cpu_events, feed->queue);
	return true;
}

/* Returns false if it stopped at a record that is still being written. */
static bool drain_events(struct feed *feed)
{
	struct ring *ring = &feed->event_ring;
	const uint64_t end = ring__end(ring);
	uint64_t latest = feed->horizon;

	for (const struct task_event *event;
	     !ring__has_passed(ring, end) && (event = ring__peek(ring)); ring__advance(ring)) {
		reorder_queue__add(feed->queue, HAPPENING_TASK_EVENT, event->time,
				   (const char *)(event + 1), event->text_size)
			->event = *event;
		latest = MAX(latest, event->time);
		/* Its siblings are not marked yet, and any of them may be waiting already. */
		feed->wants_census |= event->kind == EVENT_ENTER_CGROUP && feed->options->off_cpu;
	}
	ring__release(ring);
	const uint64_t lost = bpf_side__counters(feed->side).lost_events;

	/* A lost event may have moved code, or made a process that shares its parent's memory. */
	if (lost != feed->lost_events) {
		feed->lost_events = lost;
		feed__take_census(feed);
		reorder_queue__add(feed->queue, HAPPENING_GAP, latest, NULL, 0)->gap_end =
			clock_now();
	}
	return ring__has_passed(ring, end);
}

/* The same for the code ring, whose records depend on nothing and need no time. */
static bool drain_code(struct feed *feed)
{
	struct ring *ring = &feed->code_ring;
	const uint64_t end = ring__end(ring);

	for (const struct code_piece *piece;
	     !ring__has_passed(ring, end) && (piece = ring__peek(ring)); ring__advance(ring))
		reorder_queue__add(feed->queue, HAPPENING_CODE_PIECE, 0, (const char *)piece,
				   sizeof(*piece) + piece->size);
	ring__release(ring);
	return ring__has_passed(ring, end);
}

uint64_t feed__drain(struct feed *feed)
{
	const uint64_t now = clock_now();
	const bool has_all_events = drain_events(feed), has_all_code = drain_code(feed);

	cpu_events__drain(feed->cpu_events, now, feed->queue);
	if (has_all_events && has_all_code)
		feed->horizon = now;
	return feed->horizon;
}

/* The batch is of the rings from `first` to `last`. */
static void hand_over_batch(struct feed *feed, struct ring *first, struct ring *last,
			    record_taker *take, void *closure)
{
	if (feed->batch.count)
		take(closure, feed->batch.items, feed->batch.count);
	feed->batch.count = 0;
	for (struct ring *ring = first; ring <= last; ring++)
		ring__release(ring);
}

bool feed__take_records(struct feed *feed, uint64_t horizon, size_t batch_size, record_taker *take,
			void *closure)
{
	struct ring *first = feed->sample_rings.items;
	bool complete = true;

	vector_for_each(ring, &feed->sample_rings) {
		const uint64_t end = ring__end(ring);
		const struct stack_record *record;

		while ((record = ring__peek(ring)) && record->time <= horizon) {
			vector_push(&feed->batch, record);
			ring__advance(ring);
			if (feed->batch.count < batch_size)
				continue;
			hand_over_batch(feed, first, ring, take, closure);
			first = ring;
		}
		complete &= record || ring__has_passed(ring, end);
	}
	hand_over_batch(feed, first, vector_last(&feed->sample_rings), take, closure);
	return complete;
}

int feed__take_census(struct feed *feed)
{
	const uint64_t start = clock_now();
	const int marked = list_tasks(feed);

	feed->wants_census = false;
	if (marked < 0)
		return marked;
	reorder_queue__add(feed->queue, HAPPENING_CENSUS_END, clock_now(), NULL, 0)->census_start =
		start;
	return adopt_waiting_tasks(feed);
}

void feed__look_for_skips(struct feed *feed)
{
	const uint64_t skipped = bpf_side__skipped_runs(feed->side);
	const uint64_t failed_marks = bpf_side__counters(feed->side).failed_marks;

	feed->wants_census |= skipped != feed->skipped_runs || failed_marks != feed->failed_marks;
	feed->failed_marks = failed_marks;
	feed->skipped_runs = skipped;
}

bool feed__wants_census(const struct feed *feed)
{
	return feed->wants_census;
}

void feed__count(struct feed *feed, struct profile_counters *counters)
{
	const struct cpu_counters counted = bpf_side__counters(feed->side);
	const struct side_band_losses side_band = cpu_events__losses(feed->cpu_events);

	counters->seen_samples = counted.seen_samples;
	counters->lost[LOSS_SAMPLE_RING_FULL] = counted.samples_ring_full;
	counters->lost[LOSS_SAMPLE_RING_BUSY] = counted.samples_ring_busy;
	counters->lost[LOSS_WAITS] = counted.lost_waits;
	counters->lost[LOSS_LIFECYCLE_RING_FULL] = counted.lost_events;
	counters->lost[LOSS_LIFECYCLE_SKIPPED] = feed->skipped_runs;
	counters->lost[LOSS_MAPPINGS] = side_band.records;
	counters->lost[LOSS_UNMARKED_TASKS] = counted.failed_marks;
	counters->lost[LOSS_THROTTLED] = side_band.throttles;
}
