#include "capture/kernel/cpu_events.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/kernel/requirements.h"

#define SHORTEST_SUSPEND (500 * MILLISECOND)
#define ONLINE_NEWS "online@/devices/system/cpu/cpu"

static const struct event_type {
	const char *name;
	uint32_t type;
	uint64_t config;
} event_types[] = {
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

struct cpu_events {
	struct cpu_events_options options;
	const struct event_type *type;
	struct side_band *bands; /* By CPU. An open one owns its event's descriptor. */
	struct side_band_losses losses;
	int hotplug_fd;
	uint64_t drained_at;
	int64_t time_suspended;
};

/* A timer takes a period; a counter is told the rate, and the kernel keeps adjusting its period. */
static uint64_t pace(const struct cpu_events *events, uint32_t rate_hz)
{
	return events->type->type == PERF_TYPE_SOFTWARE ? SECOND / rate_hz : rate_hz;
}

static int64_t time_suspended(void)
{
	const uint64_t since_boot = clock_read(CLOCK_BOOTTIME);

	return (int64_t)(since_boot - clock_now());
}

static void wake_on(const struct cpu_events *events, int fd)
{
	epoll_ctl(events->options.epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static void close_cpu(struct side_band *band)
{
	if (band->header)
		close(band->fd);
	side_band__close(band);
}

static int open_cpu(struct cpu_events *events, uint32_t cpu)
{
	struct side_band *band = &events->bands[cpu];
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = events->type->type,
		.config = events->type->config,
		.sample_period = pace(events, events->options.rate_hz),
		.freq = events->type->type != PERF_TYPE_SOFTWARE,
		.exclude_idle = events->type->type == PERF_TYPE_SOFTWARE,
		.disabled = 1,
	};

	side_band__request(&attributes, events->options.side_band_size);
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->options.program_fd) != 0)
		return -errno;
	const int error = side_band__open(band, fd, events->options.side_band_size);

	if (error)
		return error == -EPERM ? -ENOMEM : error; /* The limit on locked memory. */
	wake_on(events, take_fd(&fd));
	return ioctl(band->fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int explain(const struct cpu_events *events, int error)
{
	const char *fix = "Run `bpfthr doctor`.";

	if (events->type->type == PERF_TYPE_HARDWARE &&
	    (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV))
		return log_error(
			error,
			"this machine has no PMU that can sample %s, as is usual in virtual machines. Leave out -e to sample by cpu-clock.",
			events->type->name);
	if (error == -EACCES && kernel_setting("perf_event_paranoid", 0) > 2 &&
	    !has_capability(CAP_SYS_ADMIN))
		fix = "With kernel.perf_event_paranoid above 2 it takes CAP_SYS_ADMIN: run with sudo, or set that sysctl to 2.";
	else if (error == -ENOMEM)
		fix = "Try a smaller --buffer, or raise the limit on locked memory (ulimit -l).";
	else if (error == -EMFILE)
		fix = "Raise the limit on open files (ulimit -n).";
	return log_error(error, "cannot open the %s event: %s. %s", events->type->name,
			 strerror(-error), fix);
}

/* An event dies with its CPU, and only the kernel's device news tells when that is back. */
static int listen_for_hotplug(void)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				   NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (const struct sockaddr *)&kernel, sizeof(kernel)) == 0)
		return take_fd(&fd);
	log_debug("CPUs that come online later will not be sampled: %m");
	return -1;
}

static const struct event_type *find_type(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(event_types); i++)
		if (strcmp(event_types[i].name, name) == 0)
			return &event_types[i];
	log_failure("there is no event \"%s\". Choose from " EVENT_NAMES ".", name);
	return NULL;
}

int cpu_events_check_name(const char *name)
{
	return find_type(name) ? 0 : -EINVAL;
}

static int open_all(struct cpu_events *events)
{
	bool any = false;

	events->type = find_type(events->options.event);
	if (!events->type)
		return -EINVAL;
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++) {
		const int error = open_cpu(events, cpu);

		if (error && error != -ENODEV) /* Offline. */
			return explain(events, error);
		any |= !error;
	}
	return any ? 0 : explain(events, -ENODEV);
}

int cpu_events__new(const struct cpu_events_options *options, struct cpu_events **result)
{
	struct cpu_events *events = NEW(struct cpu_events);

	events->options = *options;
	events->time_suspended = time_suspended();
	events->bands = memory_new(options->cpu_count, sizeof(*events->bands));
	events->hotplug_fd = listen_for_hotplug();
	if (events->hotplug_fd >= 0)
		wake_on(events, events->hotplug_fd);
	const int error = open_all(events);

	if (error)
		cpu_events__free(events);
	else
		*result = events;
	return error;
}

void cpu_events__free(struct cpu_events *events)
{
	if (!events)
		return;
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
		close_cpu(&events->bands[cpu]);
	cleanup_close(&events->hotplug_fd);
	free(events->bands);
	free(events);
}

int cpu_events__set_rate(struct cpu_events *events, uint32_t rate_hz)
{
	const uint64_t period = pace(events, rate_hz);

	events->options.rate_hz = rate_hz;
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
		if (events->bands[cpu].header &&
		    ioctl(events->bands[cpu].fd, PERF_EVENT_IOC_PERIOD, &period) != 0)
			return log_error(-errno, "cannot change the rate to %u Hz: %m.", rate_hz);
	return 0;
}

void cpu_events__stop(struct cpu_events *events)
{
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
		if (events->bands[cpu].header)
			ioctl(events->bands[cpu].fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void reopen_cpu(struct cpu_events *events, uint32_t cpu, struct timeline *timeline)
{
	struct side_band *band = &events->bands[cpu];

	if (band->header)
		side_band__drain(band, 0, timeline, &events->losses);
	close_cpu(band);
	const int error = open_cpu(events, cpu);

	if (error && error != -ENODEV)
		log_warning("CPU %u has come online, but cannot be sampled: %s.", cpu,
			    strerror(-error));
	/* It ran for a moment with no side band. */
	timeline__add(timeline, HAPPENING_GAP, events->drained_at, NULL, 0)->gap_end = clock_now();
}

void cpu_events__follow_hotplug(struct cpu_events *events, struct timeline *timeline)
{
	char news[128];

	for (;;) {
		const ssize_t size = recv(events->hotplug_fd, news, sizeof(news) - 1, 0);
		const bool missed_some = size < 0 && errno == ENOBUFS;

		if (size < 0 && !missed_some)
			return;
		news[MAX(size, 0)] = 0;
		const long online = strncmp(news, ONLINE_NEWS, strlen(ONLINE_NEWS)) == 0
					    ? strtol(news + strlen(ONLINE_NEWS), NULL, 10)
					    : -1;

		for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
			if (missed_some || cpu == online)
				reopen_cpu(events, cpu, timeline);
	}
}

void cpu_events__drain(struct cpu_events *events, uint64_t now, struct timeline *timeline)
{
	const int64_t suspended = time_suspended();

	/* Suspending takes CPUs offline and back with no news. */
	if (suspended > events->time_suspended + (int64_t)SHORTEST_SUSPEND) {
		events->time_suspended = suspended;
		for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
			reopen_cpu(events, cpu, timeline);
	}
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
		if (events->bands[cpu].header)
			side_band__drain(&events->bands[cpu], now, timeline, &events->losses);
	events->drained_at = now;
}

struct side_band_losses cpu_events__losses(const struct cpu_events *events)
{
	return events->losses;
}
