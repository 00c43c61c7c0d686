#include "capture/memory/probe_set.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/events/tracepoints.h"

#define GROUP "bpfthr"
#define EVENT_NAME GROUP "/memory_%016" PRIx64

static int command(const struct probe_registry *registry, const char *line)
{
	return write(registry->list, line, strlen(line)) < 0 ? -errno : 0;
}

/* The kernel refuses while the event is in use. */
static void remove_event(const struct probe_registry *registry, uint64_t name)
{
	AUTO_FREE char *line = string_format("-:" EVENT_NAME "\n", name);

	command(registry, line);
}

static void remove_idle_events(const struct probe_registry *registry)
{
	static const char start[] = "p:" GROUP "/memory_";
	AUTO(buffer__free) struct buffer listing = { 0 };
	uint64_t last = 0;

	file_read_path(registry->tracefs, "uprobe_events", 64 * MIB, &listing);
	for (char *rest = buffer__string(&listing), *line; (line = strsep(&rest, "\n"));) {
		const uint64_t name = text_starts_with(line, start)
					      ? strtoull(line + strlen(start), NULL, 16)
					      : 0;

		if (name && name != last)
			remove_event(registry, last = name);
	}
}

int probe_registry__open(struct probe_registry *registry)
{
	*registry = (struct probe_registry){ tracefs_open(true), -1 };
	if (registry->tracefs < 0)
		return registry->tracefs;
	/* Without O_APPEND, opening it may remove every tool's events. */
	registry->list =
		openat(registry->tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	if (registry->list < 0)
		return log_error(
			-errno, "--memory cannot open uprobe_events in tracefs: %m. %s",
			errno == ENOENT ? "It needs CONFIG_UPROBE_EVENTS."
					: "Run with sudo; in a container, it needs CAP_SYS_ADMIN.");
	/* Another recorder holds the lock while it has an event that is not in use yet. */
	if (flock(registry->list, LOCK_EX | LOCK_NB) == 0)
		remove_idle_events(registry);
	flock(registry->list, LOCK_UN);
	return 0;
}

void probe_registry__close(struct probe_registry *registry)
{
	cleanup_close(&registry->list);
	cleanup_close(&registry->tracefs);
}

static int open_event(struct perf_event_attr *attributes, int32_t tid)
{
	const int fd =
		(int)syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int probe_set__follow(struct probe_set *set, int32_t tid, bool is_inherited)
{
	/* The probes and their program work without the event counting anything. */
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_TRACEPOINT,
					      .config = set->id,
					      .disabled = 1,
					      .inherit = is_inherited };

	/* Asking for this is what keeps it from being swapped. */
	attributes.sample_type = is_inherited ? PERF_SAMPLE_READ | PERF_SAMPLE_TID : 0;
	const int fd = open_event(&attributes, tid);

	if (fd != -EINVAL || !is_inherited)
		return fd;
	set->is_swappable = true;
	attributes.sample_type = 0;
	return open_event(&attributes, tid);
}

static int define_event(struct probe_set *set, const struct probe_registry *registry,
			const struct probe_request *request)
{
	AUTO(buffer__free) struct buffer id = { 0 };
	AUTO_FREE char *id_path = string_format("events/" EVENT_NAME "/id", set->name);
	int error = 0;

	for (size_t i = 0; !error && i < request->site_count; i++) {
		AUTO_FREE char *line =
			string_format("p:" EVENT_NAME " /proc/self/fd/%d:0x%" PRIx64 "\n",
				      set->name, request->file, request->sites[i].offset);

		error = command(registry, line);
	}
	error = error ?: file_read_path(registry->tracefs, id_path, KIB, &id);
	set->id = strtoull(buffer__string(&id), NULL, 10);
	return error;
}

/* To an event that is not inherited: a child's copy of it would detach the program as it exits. */
static int attach_program(struct probe_set *set, const struct probe_request *request)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = request->cookie);
	AUTO_CLOSE int fd = -ESRCH;

	for (size_t i = 0; fd == -ESRCH && i < request->tid_count; i++)
		fd = probe_set__follow(set, request->tids[i], false);
	if (fd < 0)
		return fd;
	set->link = bpf_program__attach_perf_event_opts(request->program, fd, &options);
	if (!set->link)
		return -errno;
	take_fd(&fd);
	return 0;
}

int probe_set__open(struct probe_set *set, const struct probe_registry *registry,
		    const struct probe_request *request)
{
	*set = (struct probe_set){ .name = clock_now() ^ (uint64_t)getpid() << 42 };
	flock(registry->list, LOCK_SH);
	const int error = define_event(set, registry, request) ?: attach_program(set, request);

	if (error)
		remove_event(registry, set->name);
	flock(registry->list, LOCK_UN);
	return error;
}

void probe_set__close(struct probe_set *set, const struct probe_registry *registry)
{
	if (!set->link)
		return;
	bpf_link__destroy(TAKE(set->link));
	remove_event(registry, set->name);
}
