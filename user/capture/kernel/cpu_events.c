#include "capture/kernel/cpu_events.h"

#include <bpf/bpf.h>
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

struct cpu {
	struct side_band band; /* An open one owns its event's descriptor. */
	/* By the event's place in the options. An event is 0 if it is not open on this CPU. */
	struct {
		int event, link;
	} fds[MAX_SAMPLED_EVENTS];
};

struct cpu_events {
	struct cpu_events_options options;
	struct cpu *cpus;
	bool is_sampling;
	struct side_band_losses losses;
	int hotplug_fd;
	uint64_t drained_at;
	int64_t time_suspended;
};

/* A counter is told the rate, and the kernel keeps adjusting its period. */
static bool goes_by_frequency(const struct cpu_events *events, const struct event *event)
{
	return event->source == SOURCE_HARDWARE && !events->options.count;
}

/* BPF sees every occurrence of a software event, and chooses among the target's. */
static uint64_t period_or_frequency(const struct cpu_events *events, const struct event *event)
{
	if (event->source == SOURCE_HARDWARE)
		return events->options.count ?: events->options.rate_hz;
	return event->source == SOURCE_TIMER ? SECOND / events->options.rate_hz : 1;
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

static void close_cpu(struct cpu *cpu)
{
	for (size_t i = 0; i < MAX_SAMPLED_EVENTS; i++)
		if (cpu->fds[i].event) {
			cleanup_close(&cpu->fds[i].event);
			cleanup_close(&cpu->fds[i].link);
			cpu->fds[i].event = 0;
		}
	if (cpu->band.header)
		close(cpu->band.fd);
	side_band__close(&cpu->band);
}

static int open_event(struct perf_event_attr *attributes, uint32_t cpu)
{
	attributes->size = sizeof(*attributes);
	attributes->disabled = 1;
	const int fd =
		(int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int open_side_band(struct cpu_events *events, uint32_t cpu)
{
	struct side_band *band = &events->cpus[cpu].band;
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY };

	side_band__request(&attributes, events->options.side_band_size);
	AUTO_CLOSE int fd = open_event(&attributes, cpu);

	if (fd < 0)
		return fd;
	const int error = side_band__open(band, fd, events->options.side_band_size);

	if (error)
		return error == -EPERM ? -ENOMEM : error; /* The limit on locked memory. */
	wake_on(events, take_fd(&fd));
	return ioctl(band->fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int open_sampled_event(struct cpu_events *events, uint32_t number, size_t index)
{
	const struct event *event = &events->options.events->items[index];
	struct cpu *cpu = &events->cpus[number];
	struct perf_event_attr attributes = {
		.type = event->type,
		.config = event->config,
		.sample_period = period_or_frequency(events, event),
		.freq = goes_by_frequency(events, event),
		.exclude_idle = event->source == SOURCE_TIMER,
		.exclude_user = event->exclude_user,
		.exclude_kernel = event->exclude_kernel,
	};
	LIBBPF_OPTS(bpf_link_create_opts, link, .perf_event.bpf_cookie = index);

	side_band__request_throttles(&attributes);
	const int fd = open_event(&attributes, number);

	if (fd < 0)
		return fd;
	cpu->fds[index].event = fd;
	cpu->fds[index].link =
		bpf_link_create(events->options.program_fd, fd, BPF_PERF_EVENT, &link);
	if (cpu->fds[index].link < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->band.fd) != 0 ||
	    (events->is_sampling && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
		return -errno;
	return 0;
}

/* `failed` is then the event that could not be opened, or NULL for the side band. */
static int open_cpu(struct cpu_events *events, uint32_t cpu, const struct event **failed)
{
	const struct event_list *list = events->options.events;
	int error = open_side_band(events, cpu);

	*failed = NULL;
	for (size_t i = 0; !error && i < list->count; i++) {
		*failed = &list->items[i];
		if (event__interrupts(*failed) || (*failed)->source == SOURCE_SOFTWARE)
			error = open_sampled_event(events, cpu, i);
	}
	return error;
}

static int explain(const struct event *event, int error)
{
	const char *fix = "Run `bpfthr doctor`.";

	if (event && event->source == SOURCE_HARDWARE &&
	    (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV || error == -EINVAL))
		return log_error(
			error,
			"this machine has no PMU that can sample %s, as is usual in virtual machines. Leave out -e to sample by cpu-clock; `bpfthr list` shows the other events.",
			event->name);
	if (error == -EACCES && kernel_setting("perf_event_paranoid", 0) > 2 &&
	    !has_capability(CAP_SYS_ADMIN))
		fix = "With kernel.perf_event_paranoid above 2 it takes CAP_SYS_ADMIN: run with sudo, or set that sysctl to 2.";
	else if (error == -ENOMEM)
		fix = "Try a smaller --buffer, or raise the limit on locked memory (ulimit -l).";
	else if (error == -EMFILE)
		fix = "Raise the limit on open files (ulimit -n).";
	return log_error(error, "cannot open the %s event: %s. %s", event ? event->name : "perf",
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

static int open_all(struct cpu_events *events)
{
	bool any = false;

	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++) {
		const struct event *failed;
		const int error = open_cpu(events, cpu, &failed);

		if (error && (failed || error != -ENODEV)) /* That is an offline CPU. */
			return explain(failed, error);
		any |= !error;
	}
	return any ? 0 : explain(NULL, -ENODEV);
}

int cpu_events__new(const struct cpu_events_options *options, struct cpu_events **result)
{
	struct cpu_events *events = NEW(struct cpu_events);

	events->options = *options;
	events->time_suspended = time_suspended();
	events->cpus = memory_new(options->cpu_count, sizeof(*events->cpus));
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
		close_cpu(&events->cpus[cpu]);
	cleanup_close(&events->hotplug_fd);
	free(events->cpus);
	free(events);
}

int cpu_events__set_rate(struct cpu_events *events, uint32_t rate_hz)
{
	const struct event_list *list = events->options.events;

	events->options.rate_hz = rate_hz;
	for (size_t i = 0; i < list->count; i++) {
		const uint64_t period = period_or_frequency(events, &list->items[i]);

		for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++) {
			const int fd = events->cpus[cpu].fds[i].event;

			if (fd && event__interrupts(&list->items[i]) &&
			    ioctl(fd, PERF_EVENT_IOC_PERIOD, &period) != 0)
				return log_error(-errno, "cannot change the rate to %u Hz: %m.",
						 rate_hz);
		}
	}
	return 0;
}

void cpu_events__set_sampling(struct cpu_events *events, bool on)
{
	events->is_sampling = on;
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
		for (size_t i = 0; i < MAX_SAMPLED_EVENTS; i++)
			if (events->cpus[cpu].fds[i].event)
				ioctl(events->cpus[cpu].fds[i].event,
				      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void reopen_cpu(struct cpu_events *events, uint32_t cpu, struct reorder_queue *queue)
{
	struct side_band *band = &events->cpus[cpu].band;
	const struct event *failed;

	if (band->header)
		side_band__drain(band, 0, queue, &events->losses);
	close_cpu(&events->cpus[cpu]);
	const int error = open_cpu(events, cpu, &failed);

	if (error && error != -ENODEV)
		log_warning("CPU %u has come online, but cannot be sampled: %s.", cpu,
			    strerror(-error));
	/* It ran for a moment with no side band. */
	reorder_queue__add(queue, HAPPENING_GAP, events->drained_at, NULL, 0)->gap_end =
		clock_now();
}

void cpu_events__follow_hotplug(struct cpu_events *events, struct reorder_queue *queue)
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
				reopen_cpu(events, cpu, queue);
	}
}

void cpu_events__drain(struct cpu_events *events, uint64_t now, struct reorder_queue *queue)
{
	const int64_t suspended = time_suspended();

	/* Suspending takes CPUs offline and back with no news. */
	if (suspended > events->time_suspended + (int64_t)SHORTEST_SUSPEND) {
		events->time_suspended = suspended;
		for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
			reopen_cpu(events, cpu, queue);
	}
	for (uint32_t cpu = 0; cpu < events->options.cpu_count; cpu++)
		if (events->cpus[cpu].band.header)
			side_band__drain(&events->cpus[cpu].band, now, queue, &events->losses);
	events->drained_at = now;
}

struct side_band_losses cpu_events__losses(const struct cpu_events *events)
{
	return events->losses;
}
