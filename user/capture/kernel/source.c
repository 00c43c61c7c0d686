#include "capture/kernel/source.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "capture/kernel/cpu_events.h"
#include "capture/kernel/requirements.h"
#include "capture/kernel/ring.h"

/* Each pass marks at least one more generation of descendants. */
enum { MAX_MARKING_PASSES = 64 };

struct source {
	const struct recorder_options *options;
	struct timeline *timeline;
	struct buffer_sizes sizes;
	struct programs *programs;
	struct cpu_events *cpu_events;
	struct ring event_ring;
	VECTOR(struct ring) sample_rings;
	int epoll_fd;
	uint64_t horizon;
	uint64_t lost_events, skipped_runs; /* As last noticed. */
	bool wants_census;
};

static int watch_ring(struct source *source, struct ring *ring, int fd, size_t size,
		      size_t longest_record)
{
	/* Edge-triggered, since a ring counts as readable with a single record in it. */
	epoll_ctl(source->epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return ring__open(ring, fd, size, longest_record);
}

static int open_rings(struct source *source)
{
	const struct buffer_sizes *sizes = &source->sizes;
	const size_t stack_bytes = MIN(sizes->sample_ring / 4, RECORD_SEGMENTS * (size_t)MAX_STACK_COPY);
	int error = watch_ring(source, &source->event_ring, programs__event_ring_fd(source->programs),
			       sizes->event_ring, sizeof(struct task_event) + MAX_EVENT_TEXT);

	vector_resize(&source->sample_rings, sizes->sample_ring_count);
	for (uint32_t i = 0; !error && i < sizes->sample_ring_count; i++)
		error = watch_ring(source, &source->sample_rings.items[i],
				   programs__sample_ring_fd(source->programs, i), sizes->sample_ring,
				   stack_bytes + 2 * (size_t)COPY_BLOCK);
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
static int list_tasks(struct source *source)
{
	AUTO(buffer__free) struct buffer listing = { 0 };
	const int error = run_iterator(programs__open_census(source->programs), &listing);
	const struct task_event *events = (const struct task_event *)listing.bytes;
	int marked = 0;

	for (size_t i = 0; i < listing.size / sizeof(*events); i++) {
		timeline__add(source->timeline, HAPPENING_TASK_EVENT, events[i].time, NULL, 0)->event =
			events[i];
		marked += events[i].origin.newly_marked;
		if (events[i].origin.newly_marked && source->options->target.kind == TARGET_THREADS)
			programs__add_root_process(source->programs, events[i].who.pid);
	}
	return error ?: marked;
}

static int adopt_waiting_tasks(struct source *source)
{
	AUTO(buffer__free) struct buffer nothing = { 0 };

	if (!source->options->off_cpu)
		return 0;
	return run_iterator(programs__open_wait_adoption(source->programs), &nothing);
}

static int mark_target(struct source *source)
{
	int marked = list_tasks(source);

	/* A task may be listed before its parent is marked, or be forked meanwhile. */
	for (int pass = 1; marked > 0 && pass < MAX_MARKING_PASSES; pass++)
		marked = list_tasks(source);
	programs__close_roots(source->programs);
	return marked < 0 ? marked : adopt_waiting_tasks(source);
}

static int open_source(struct source *source)
{
	const struct recorder_options *options = source->options;
	int error = requirements_check() ?: requirements_check_rate(options->rate_hz);

	if (error)
		return error;
	const int cpu_count = libbpf_num_possible_cpus();

	source->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (cpu_count <= 0 || source->epoll_fd < 0)
		return log_error(-errno, "cannot begin: %m. Mount /sys, and allow more open files.");
	source->sizes = buffer_sizes__choose(options, cpu_count);
	error = programs__new(options, &source->sizes, cpu_count, &source->programs)
		?: open_rings(source);
	if (error)
		return error;

	const struct cpu_events_options events = {
		.event = options->event,
		.rate_hz = options->rate_hz,
		.cpu_count = cpu_count,
		.side_band_size = source->sizes.side_band,
		.program_fd = programs__sampler_fd(source->programs),
		.epoll_fd = source->epoll_fd,
	};

	/* The side band first, so that it covers every task that the programs report. */
	return cpu_events__new(&events, &source->cpu_events)
		?: programs__attach(source->programs) ?: mark_target(source);
}

int source__new(const struct recorder_options *options, struct timeline *timeline,
		struct source **result)
{
	struct source *source = NEW(struct source);

	*source = (struct source){ .options = options, .timeline = timeline, .epoll_fd = -1 };
	const int error = open_source(source);

	if (error)
		source__free(source);
	else
		*result = source;
	return error;
}

void source__free(struct source *source)
{
	if (!source)
		return;
	cpu_events__free(source->cpu_events);
	vector_for_each(ring, &source->sample_rings)
		ring__close(ring);
	vector_free(&source->sample_rings);
	ring__close(&source->event_ring);
	programs__free(source->programs);
	cleanup_close(&source->epoll_fd);
	free(source);
}

struct programs *source__programs(struct source *source)
{
	return source->programs;
}

uint64_t source__ring_bytes(const struct source *source)
{
	return source->sizes.sample_ring_count * source->sizes.sample_ring;
}

void source__start(struct source *source)
{
	struct controls *controls = programs__controls(source->programs);

	controls->waits_from = clock_now();
	__atomic_store_n(&controls->period_ns, SECOND / source->options->rate_hz, __ATOMIC_SEQ_CST);
}

int source__set_rate(struct source *source, uint32_t rate_hz)
{
	const int error = cpu_events__set_rate(source->cpu_events, rate_hz);

	if (!error)
		programs__controls(source->programs)->period_ns = SECOND / rate_hz;
	return error;
}

void source__stop(struct source *source)
{
	programs__controls(source->programs)->period_ns = 0;
	programs__controls(source->programs)->long_wait_ns = 0;
	cpu_events__stop(source->cpu_events);
}

bool source__wait(struct source *source, uint64_t deadline, int wake_fd)
{
	const uint64_t now = clock_now();
	const struct timespec timeout = timespec_of(deadline > now ? deadline - now : 0);
	struct pollfd fds[] = { { source->epoll_fd, POLLIN, 0 }, { wake_fd, POLLIN, 0 } };
	struct epoll_event woken[16];

	if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) <= 0 || !fds[0].revents)
		return false;
	while (epoll_wait(source->epoll_fd, woken, ARRAY_SIZE(woken), 0) == ARRAY_SIZE(woken))
		;
	cpu_events__follow_hotplug(source->cpu_events, source->timeline);
	return true;
}

/* Returns false if it stopped at a record that is still being written. */
static bool drain_events(struct source *source)
{
	struct ring *ring = &source->event_ring;
	const uint64_t end = ring__end(ring);
	uint64_t latest = source->horizon;

	for (const struct task_event *event; !ring__has_passed(ring, end) && (event = ring__peek(ring));
	     ring__advance(ring)) {
		timeline__add(source->timeline, HAPPENING_TASK_EVENT, event->time,
			      (const char *)(event + 1), event->text_size)
			->event = *event;
		latest = MAX(latest, event->time);
		/* Only the leader of a process that changes cgroup is marked. */
		source->wants_census |= event->kind == EVENT_ENTER_CGROUP &&
					event->entry.has_siblings && source->options->off_cpu;
	}
	const uint64_t lost = programs__counters(source->programs).lost_events;

	if (lost != source->lost_events) {
		/* One of them may have moved code. */
		timeline__add(source->timeline, HAPPENING_GAP, latest, NULL, 0)->gap_end = clock_now();
		source->lost_events = lost;
		source->wants_census = true;
	}
	return ring__has_passed(ring, end);
}

uint64_t source__drain(struct source *source)
{
	const uint64_t now = clock_now();
	const bool complete = drain_events(source);

	cpu_events__drain(source->cpu_events, now, source->timeline);
	if (complete)
		source->horizon = now;
	return source->horizon;
}

bool source__take_records(struct source *source, uint64_t horizon, record_taker *take, void *closure)
{
	bool complete = true;

	vector_for_each(ring, &source->sample_rings) {
		const uint64_t end = ring__end(ring);
		const struct stack_record *record;

		for (; (record = ring__peek(ring)) && record->time <= horizon; ring__advance(ring))
			take(closure, record);
		complete &= record || ring__has_passed(ring, end);
	}
	return complete;
}

int source__take_census(struct source *source)
{
	const uint64_t start = clock_now();
	const int marked = list_tasks(source);

	source->wants_census = false;
	if (marked < 0)
		return marked;
	timeline__add(source->timeline, HAPPENING_CENSUS_END, clock_now(), NULL, 0)->census_start = start;
	return marked ? adopt_waiting_tasks(source) : 0;
}

bool source__wants_census(struct source *source)
{
	const uint64_t skipped = programs__skipped_runs(source->programs);

	source->wants_census |= skipped != source->skipped_runs;
	source->skipped_runs = skipped;
	return source->wants_census;
}

void source__count(struct source *source, struct profile_counters *counters)
{
	const struct cpu_counters counted = programs__counters(source->programs);
	const struct side_band_losses side_band = cpu_events__losses(source->cpu_events);

	counters->seen_samples = counted.seen_samples;
	counters->lost[LOSS_SAMPLE_RING_FULL] = counted.samples_ring_full;
	counters->lost[LOSS_SAMPLE_RING_BUSY] = counted.samples_ring_busy;
	counters->lost[LOSS_WAITS] = counted.lost_waits;
	counters->lost[LOSS_LIFECYCLE_RING_FULL] = counted.lost_events;
	counters->lost[LOSS_LIFECYCLE_SKIPPED] = source->skipped_runs;
	counters->lost[LOSS_MAPPINGS] = side_band.records;
	counters->lost[LOSS_THROTTLED] = side_band.throttles;
}
