#include "capture/kernel/hooks.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "bpf/memory_records.h"
#include "capture/events/tracepoints.h"

static struct bpf_link *attach_tracepoint(const struct bpf_program *program,
					  const struct event *event, uint64_t cookie)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = event->type,
					      .config = event->config };
	/* The program belongs to the tracepoint, so an event on any one CPU will do. */
	AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1,
					 PERF_FLAG_FD_CLOEXEC);
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);
	struct bpf_link *link =
		fd < 0 ? NULL : bpf_program__attach_perf_event_opts(program, fd, &options);

	if (link)
		take_fd(&fd);
	return link;
}

/* In every process, since a probe that is tied to one would miss its descendants. */
static struct bpf_link *attach_probe(const struct bpf_program *program, const struct event *event,
				     const struct probe_site *site, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = site->semaphore,
		    .bpf_cookie = cookie);

	return bpf_program__attach_uprobe_opts(program, -1, event->path, site->offset, &options);
}

static int keep(struct hooks *hooks, struct bpf_link *link, const struct event *event)
{
	const int error = -errno;
	const char *fix = "Run `bpfthr doctor`, or set BPFTHR_DEBUG=1 to see more.";

	if (link) {
		vector_push(&hooks->links, link);
		return 0;
	}
	if (error == -EACCES || error == -EPERM)
		fix = "Run with sudo; if you did, the kernel does not let BPF sample it.";
	else if (error == -EMFILE)
		fix = "Raise the limit on open files (ulimit -n).";
	else if (event->source == SOURCE_PROBE)
		fix = "Probes need CONFIG_UPROBE_EVENTS, and a first instruction that the kernel can step over.";
	return log_error(error == -EINVAL ? -EOPNOTSUPP : error, "cannot attach to %s: %s. %s",
			 event->name, strerror(-error), fix);
}

int hooks__attach(struct hooks *hooks, const struct event_list *events, struct bpf_side *side)
{
	int error = 0;

	for (size_t i = 0; !error && i < events->count; i++) {
		const struct event *event = &events->items[i];
		const struct bpf_program *program = bpf_side__sampler(side, event->source);

		if (event->source == SOURCE_TRACEPOINT)
			error = keep(hooks, attach_tracepoint(program, event, i), event);
		for (size_t site = 0; !error && site < event->sites.count; site++)
			error = keep(hooks,
				     attach_probe(program, event, &event->sites.items[site], i),
				     event);
	}
	return error;
}

int hooks__attach_mapping_calls(struct hooks *hooks, const struct bpf_program *program)
{
	/* An unmapping is told beforehand, since another thread may get that address at once. */
	static const char *const names[] = { [AFTER_MMAP] = "syscalls:sys_exit_mmap",
					     [AFTER_MREMAP] = "syscalls:sys_exit_mremap",
					     [BEFORE_MUNMAP] = "syscalls:sys_enter_munmap" };
	int error = 0;

	for (size_t call = 0; !error && call < ARRAY_SIZE(names); call++) {
		struct event event = { .name = (char *)names[call] };

		error = tracepoints_find(&event);
		if (error == -ENOENT)
			return log_error(
				-EOPNOTSUPP,
				"--memory needs the tracepoint %s, which this kernel lacks. It comes with CONFIG_FTRACE_SYSCALLS.",
				event.name);
		error = error ?: keep(hooks, attach_tracepoint(program, &event, call), &event);
	}
	return error;
}

void hooks__detach(struct hooks *hooks)
{
	vector_for_each(link, &hooks->links)
		bpf_link__destroy(*link);
	vector_free(&hooks->links);
}
