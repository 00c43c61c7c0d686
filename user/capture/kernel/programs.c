#include "capture/kernel/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/vector.h"
#include "capture/kernel/probes.h"
#include "capture/kernel/skeleton.h"
#include "container/resolver.h"

enum {
	FEW_DESCRIPTORS = 64
};

struct programs {
	struct bpf_programs *bpf;
	VECTOR(int) sample_rings;
	struct cpu_state *cpus;
	uint32_t cpu_count;
};

static PRINTF_LIKE(2, 0) int log_libbpf(enum libbpf_print_level level, const char *format,
					va_list arguments)
{
	return level == LIBBPF_WARN && getenv("BPFTHR_DEBUG") ? vfprintf(stderr, format, arguments)
							      : 0;
}

static int refusal(int error, const char *what)
{
	const char *fix = "Run `bpfthr doctor`, or set BPFTHR_DEBUG=1 to see the kernel's reasons.";

	if (error == -ENOMEM)
		fix = "Try a smaller --buffer.";
	else if (error == -ESRCH) /* It is there, or the requirements would have failed. */
		return log_error(
			error,
			"cannot %s: the kernel's BTF could not be read. Raise the limit on memory (ulimit -v), or set BPFTHR_DEBUG=1 to see why.",
			what);
	/* libbpf takes a probe that finds no descriptor for a feature that the kernel lacks. */
	else if (error == -EMFILE || (error == -EINVAL && sysconf(_SC_OPEN_MAX) < FEW_DESCRIPTORS))
		fix = "Raise the limit on open files (ulimit -n).";
	return log_error(error, "cannot %s: %s. %s", what, strerror(-error), fix);
}

static enum filter_kind filter_for(enum target_kind kind)
{
	static const enum filter_kind filters[] = {
		[TARGET_COMMAND] = FILTER_PROCESSES, [TARGET_PROCESSES] = FILTER_PROCESSES,
		[TARGET_THREADS] = FILTER_THREADS,   [TARGET_CGROUP] = FILTER_CGROUP,
		[TARGET_HOST] = FILTER_NONE,
	};

	return filters[kind];
}

struct bpf_program *programs__sampler(const struct programs *programs, enum event_source source)
{
	if (source == SOURCE_PROBE)
		return programs->bpf->progs.on_probe;
	return source == SOURCE_TRACEPOINT ? programs->bpf->progs.on_tracepoint
					   : programs->bpf->progs.on_sample;
}

static struct event_settings settings_of(const struct event *event, uint64_t count)
{
	if (event__interrupts(event))
		return (struct event_settings){
			.kind = event->source == SOURCE_TIMER ? SAMPLED_TIMER : SAMPLED_COUNTER,
			.group_size = 1,
			.burst_ns = SHORT_BURST_NS,
		};
	return (struct event_settings){ .kind = SAMPLED_OCCURRENCES,
					.group_size = count,
					.burst_ns = count ? LONG_BURST_NS : SHORT_BURST_NS };
}

static void choose_samplers(struct programs *programs, const struct recorder_options *options)
{
	struct settings *settings = &programs->bpf->rodata->settings;

	settings->share_divisor = CPU_SHARE_DIVISOR * (options->events.count + options->off_cpu);
	for (enum event_source source = 0; source <= SOURCE_PROBE; source++) {
		bpf_program__set_autoload(programs__sampler(programs, source), false);
		bpf_program__set_autoattach(programs__sampler(programs, source), false);
	}
	for (size_t i = 0; i < options->events.count; i++) {
		const struct event *event = &options->events.items[i];

		settings->events[i] = settings_of(event, options->count);
		bpf_program__set_autoload(programs__sampler(programs, event->source), true);
	}
}

/* All the host's, since any of them may be in the target. */
static uint32_t present_tasks(void)
{
	AUTO(buffer__free) struct buffer load = { 0 };

	file_read_path(AT_FDCWD, "/proc/loadavg", KIB, &load);
	const char *slash = strchr(buffer__string(&load), '/');

	return slash ? strtoul(slash + 1, NULL, 10) : 0;
}

static void configure(struct programs *programs, const struct recorder_options *options,
		      const struct buffer_sizes *sizes)
{
	struct bpf_programs *bpf = programs->bpf;

	bpf->rodata->settings = (struct settings){
		.filter = filter_for(options->target.kind),
		.cgroup_hierarchy = MAX(container_resolver__hierarchy(options->containers).id, 0),
		.sample_ring_count = sizes->sample_ring_count,
		.sample_ring_bytes = sizes->sample_ring,
		.event_ring_bytes = sizes->event_ring,
		.page_shift = __builtin_ctz(getpagesize()),
		.roots_await_exec = options->target.kind == TARGET_COMMAND,
		.keep_arguments = options->keep_arguments,
		.off_cpu = options->off_cpu,
	};
	bpf->bss->roots_are_open = true;
	bpf->bss->controls.cgroup_id = options->target.cgroup_id;
	bpf->bss->controls.may_lack_marks = bpf->rodata->settings.filter == FILTER_CGROUP ||
					    bpf->rodata->settings.filter == FILTER_NONE;
	bpf_map__set_max_entries(bpf->maps.roots, 2 * options->target.id_count + 1);
	bpf_map__set_max_entries(bpf->maps.task_states, 2 * present_tasks() + sizes->new_tasks);
	bpf_map__set_max_entries(bpf->maps.cpu_states, programs->cpu_count);
	bpf_map__set_max_entries(bpf->maps.event_ring, sizes->event_ring);
	bpf_map__set_max_entries(bpf->maps.sample_rings, sizes->sample_ring_count);
	choose_samplers(programs, options);
	probes_choose(bpf, options->off_cpu);
}

static int make_sample_rings(struct programs *programs, const struct buffer_sizes *sizes)
{
	AUTO_FREE uint32_t *indices = memory_new(sizes->sample_ring_count, sizeof(*indices));
	uint32_t count = sizes->sample_ring_count;

	for (uint32_t i = 0; i < count; i++) {
		const int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "samples", 0, 0,
					      sizes->sample_ring, NULL);

		if (fd < 0)
			return fd;
		vector_push(&programs->sample_rings, fd);
		indices[i] = i;
	}
	/* In one call, since each waits for an RCU grace period. */
	return bpf_map_update_batch(bpf_map__fd(programs->bpf->maps.sample_rings), indices,
				    programs->sample_rings.items, &count, NULL);
}

static int run(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static int add_root(struct programs *programs, int32_t id)
{
	const bool present = true;

	return bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.roots), &id, &present, BPF_ANY);
}

static int prepare(struct programs *programs, const struct target *target)
{
	void *cpus = mmap(NULL, programs->cpu_count * sizeof(struct cpu_state), PROT_READ,
			  MAP_SHARED, bpf_map__fd(programs->bpf->maps.cpu_states), 0);
	int error = cpus == MAP_FAILED ? -errno : 0;

	programs->cpus = error ? NULL : cpus;
	for (size_t i = 0; !error && i < target->id_count; i++)
		error = add_root(programs, target->ids[i]);

	const uint64_t before = clock_now();

	error = error ?: run(programs->bpf->progs.calibrate);
	if (error)
		return refusal(error, "set up the BPF programs");
	const uint64_t kernel_time = programs->bpf->bss->calibration_time;

	if (kernel_time + MILLISECOND < before || kernel_time > clock_now() + MILLISECOND)
		return log_error(
			-EINVAL,
			"this time namespace's clock is not the kernel's. Run bpfthr outside it.");
	return 0;
}

static int load(struct programs *programs, const struct recorder_options *options,
		const struct buffer_sizes *sizes)
{
	libbpf_set_print(log_libbpf);
	programs->bpf = bpf_programs__open();
	if (!programs->bpf)
		return refusal(-errno, "open the BPF programs");
	configure(programs, options, sizes);

	int error = bpf_programs__load(programs->bpf);

	if (error)
		return refusal(error, "load the BPF programs");
	error = make_sample_rings(programs, sizes);
	return error ? refusal(error, "make the sample rings")
		     : prepare(programs, &options->target);
}

int programs__new(const struct recorder_options *options, const struct buffer_sizes *sizes,
		  uint32_t cpu_count, struct programs **result)
{
	struct programs *programs = NEW(struct programs);

	programs->cpu_count = cpu_count;
	const int error = load(programs, options, sizes);

	if (error)
		programs__free(programs);
	else
		*result = programs;
	return error;
}

void programs__free(struct programs *programs)
{
	if (!programs)
		return;
	if (programs->cpus)
		munmap(programs->cpus, programs->cpu_count * sizeof(struct cpu_state));
	vector_for_each(fd, &programs->sample_rings)
		close(*fd);
	vector_free(&programs->sample_rings);
	bpf_programs__destroy(programs->bpf);
	free(programs);
}

int programs__attach(struct programs *programs)
{
	programs__controls(programs)->attach_time = clock_now();
	const int error = bpf_programs__attach(programs->bpf);

	return error ? refusal(error, "attach the BPF programs") : probes_attach(programs->bpf);
}

int programs__event_ring_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->bpf->maps.event_ring);
}

int programs__sample_ring_fd(const struct programs *programs, uint32_t index)
{
	return programs->sample_rings.items[index];
}

struct controls *programs__controls(struct programs *programs)
{
	return &programs->bpf->bss->controls;
}

struct cpu_counters programs__counters(const struct programs *programs)
{
	struct cpu_counters sum = { 0 };

	for (uint32_t cpu = 0; cpu < programs->cpu_count; cpu++) {
		const volatile struct cpu_counters *counters = &programs->cpus[cpu].counts;

		sum.seen_samples += counters->seen_samples;
		sum.samples_ring_full += counters->samples_ring_full;
		sum.samples_ring_busy += counters->samples_ring_busy;
		sum.lost_waits += counters->lost_waits;
		sum.lost_events += counters->lost_events;
		sum.failed_marks += counters->failed_marks;
	}
	return sum;
}

uint64_t programs__passed_over(const struct programs *programs, size_t event)
{
	const bool is_waits = event == MAX_SAMPLED_EVENTS;
	uint64_t sum = 0;

	for (const volatile struct cpu_state *cpu = programs->cpus;
	     cpu < programs->cpus + programs->cpu_count; cpu++)
		sum += is_waits ? cpu->waits.passed_over : cpu->paces[event].passed_over;
	return sum;
}

uint64_t programs__skipped_runs(const struct programs *programs)
{
	const struct bpf_programs *bpf = programs->bpf;
	const struct bpf_program *watched[] = {
		bpf->progs.on_new_task,	    bpf->progs.on_exec, bpf->progs.on_rename,
		bpf->progs.on_enter_cgroup, bpf->progs.on_exit, bpf->progs.on_free,
	};
	uint64_t skipped = 0;

	for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_obj_get_info_by_fd(bpf_program__fd(watched[i]), &info, &size) == 0)
			skipped += info.recursion_misses;
	}
	return skipped;
}

static int open_iterator(const struct bpf_link *link)
{
	const int fd = bpf_iter_create(bpf_link__fd(link));

	return fd < 0 ? refusal(fd, "list the tasks") : fd;
}

int programs__open_census(struct programs *programs)
{
	return open_iterator(programs->bpf->links.take_census);
}

int programs__open_wait_adoption(struct programs *programs)
{
	return open_iterator(programs->bpf->links.adopt_waiting);
}

int programs__open_wait_report(struct programs *programs, uint64_t waiting_before)
{
	programs->bpf->bss->waiting_before = waiting_before;
	return open_iterator(programs->bpf->links.report_waiting);
}

void programs__add_root_process(struct programs *programs, int32_t pid)
{
	add_root(programs, -pid);
}

void programs__close_roots(struct programs *programs)
{
	programs->bpf->bss->roots_are_open = false;
}

const char *programs__describe_address(struct programs *programs, uint64_t address)
{
	programs->bpf->bss->kernel_address = address;
	return run(programs->bpf->progs.name_kernel_address) ? "" : programs->bpf->bss->kernel_name;
}
