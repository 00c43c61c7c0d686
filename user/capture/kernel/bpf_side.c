#include "capture/kernel/bpf_side.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/vector.h"
#include "bpf/runtime_list.h"
#include "capture/kernel/kernel_types.h"
#include "capture/kernel/probes.h"
#include "capture/kernel/requirements.h"
#include "capture/kernel/runtime_programs.h"
#include "capture/kernel/skeleton.h"
#include "container/resolver.h"

enum {
	TYPES_ROOM = 16 << 20,
	USUAL_ROOM = 4 << 20,
	FEW_DESCRIPTORS = 64,
	SPARE_WORKSPACES = 8, /* For programs that are preempted, or sleep. */
};

struct bpf_side {
	struct bpf_programs *bpf;
	struct kernel_types types;
	VECTOR(int) sample_rings;
	struct cpu_state *cpus;
	uint32_t cpu_count;
	uint32_t runtimes; /* Those that have been tried. */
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

struct bpf_program *bpf_side__sampler(const struct bpf_side *side, enum event_source source)
{
	if (source == SOURCE_PROBE)
		return side->bpf->progs.on_probe;
	return source == SOURCE_TRACEPOINT ? side->bpf->progs.on_tracepoint
					   : side->bpf->progs.on_sample;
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

static void choose_samplers(struct bpf_side *side, const struct recorder_options *options)
{
	struct settings *settings = &side->bpf->rodata->settings;

	/* Memory's two events come from the same records. */
	settings->share_divisor =
		CPU_SHARE_DIVISOR * (options->events.count + options->off_cpu - !!options->memory);
	for (enum event_source source = 0; source <= SOURCE_PROBE; source++) {
		bpf_program__set_autoload(bpf_side__sampler(side, source), false);
		bpf_program__set_autoattach(bpf_side__sampler(side, source), false);
	}
	for (size_t i = 0; i < options->events.count; i++) {
		const struct event *event = &options->events.items[i];

		settings->events[i] = settings_of(event, options->count);
		if (event->source != SOURCE_MEMORY)
			bpf_program__set_autoload(bpf_side__sampler(side, event->source), true);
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

static void configure(struct bpf_side *side, const struct recorder_options *options,
		      const struct buffer_sizes *sizes)
{
	struct bpf_programs *bpf = side->bpf;

	bpf->rodata->settings = (struct settings){
		.filter = filter_for(options->target.kind),
		.cgroup_hierarchy = MAX(container_resolver__hierarchy(options->containers).id, 0),
		.sample_ring_count = sizes->sample_ring_count,
		.sample_ring_bytes = sizes->sample_ring,
		.event_ring_bytes = sizes->event_ring,
		.page_shift = __builtin_ctz(getpagesize()),
		.workspace_count = 2 * side->cpu_count + SPARE_WORKSPACES,
		.roots_await_exec = options->target.kind == TARGET_COMMAND,
		.keep_arguments = options->keep_arguments,
		.off_cpu = options->off_cpu,
		.translates_pids = !is_in_host_pid_namespace(),
	};
	bpf->bss->roots_are_open = true;
	arc4random_buf(&bpf->bss->controls.runtimes.seed, sizeof(uint64_t));
	bpf->bss->controls.cgroup_id = options->target.cgroup_id;
	bpf->bss->controls.may_lack_marks = bpf->rodata->settings.filter == FILTER_CGROUP ||
					    bpf->rodata->settings.filter == FILTER_NONE;
	bpf_map__set_max_entries(bpf->maps.roots, 2 * options->target.id_count + 1);
	bpf_map__set_max_entries(bpf->maps.task_states, 2 * present_tasks() + sizes->new_tasks);
	bpf_map__set_max_entries(bpf->maps.cpu_states, side->cpu_count);
	bpf_map__set_max_entries(bpf->maps.event_ring, sizes->event_ring);
	bpf_map__set_max_entries(bpf->maps.code_ring, sizes->event_ring);
	bpf_map__set_max_entries(bpf->maps.sample_rings, sizes->sample_ring_count);
	choose_samplers(side, options);
	memory_programs__choose(bpf, options);
	probes_choose(bpf, options->off_cpu, side->types.has_resume_tracepoint);
}

static int make_sample_rings(struct bpf_side *side, const struct buffer_sizes *sizes)
{
	AUTO_FREE uint32_t *indices = memory_new(sizes->sample_ring_count, sizeof(*indices));
	uint32_t count = sizes->sample_ring_count;

	for (uint32_t i = 0; i < count; i++) {
		const int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "samples", 0, 0,
					      sizes->sample_ring, NULL);

		if (fd < 0)
			return fd;
		vector_push(&side->sample_rings, fd);
		indices[i] = i;
	}
	/* In one call, since each waits for an RCU grace period. */
	return bpf_map_update_batch(bpf_map__fd(side->bpf->maps.sample_rings), indices,
				    side->sample_rings.items, &count, NULL);
}

static int run(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static int add_root(struct bpf_side *side, int32_t id)
{
	const bool present = true;

	return bpf_map_update_elem(bpf_map__fd(side->bpf->maps.roots), &id, &present, BPF_ANY);
}

static int prepare(struct bpf_side *side, const struct target *target)
{
	void *cpus = mmap(NULL, side->cpu_count * sizeof(struct cpu_state), PROT_READ, MAP_SHARED,
			  bpf_map__fd(side->bpf->maps.cpu_states), 0);
	int error = cpus == MAP_FAILED ? -errno : 0;

	side->cpus = error ? NULL : cpus;
	for (size_t i = 0; !error && i < target->id_count; i++)
		error = add_root(side, target->ids[i]);

	const uint64_t before = clock_now();

	error = error ?: run(side->bpf->progs.calibrate);
	if (error)
		return refusal(error, "set up the BPF programs");
	const uint64_t kernel_time = side->bpf->bss->calibration_time;

	if (kernel_time + MILLISECOND < before || kernel_time > clock_now() + MILLISECOND)
		return log_error(
			-EINVAL,
			"this time namespace's clock is not the kernel's. Run bpfthr outside it.");
	return 0;
}

static int load(struct bpf_side *side, const struct recorder_options *options,
		const struct buffer_sizes *sizes)
{
	libbpf_set_print(log_libbpf);
	LIBBPF_OPTS(bpf_object_open_opts, opening, .btf_custom_path = side->types.path);
	int error = kernel_types__open(&side->types);

	if (error)
		return refusal(error, "open the BPF programs");
	side->bpf = bpf_programs__open_opts(&opening);
	if (!side->bpf)
		return refusal(-errno, "open the BPF programs");
	error = kernel_types__fill(&side->types, side->bpf->obj);
	if (error)
		return refusal(error, "load the BPF programs");
	configure(side, options, sizes);
	error = bpf_programs__load(side->bpf);
	if (error)
		return refusal(error, "load the BPF programs");
	error = make_sample_rings(side, sizes);
	return error ? refusal(error, "make the sample rings") : prepare(side, &options->target);
}

static void keep_freed_memory(int bytes)
{
	mallopt(M_MMAP_THRESHOLD, bytes);
	mallopt(M_TRIM_THRESHOLD, 2 * bytes);
	malloc_trim(0);
}

int bpf_side__new(const struct recorder_options *options, const struct buffer_sizes *sizes,
		  uint32_t cpu_count, struct bpf_side **result)
{
	struct bpf_side *side = NEW(struct bpf_side);

	side->cpu_count = cpu_count;
	/* The kernel's types are copied four times, and fresh pages cost more than the copying. */
	keep_freed_memory(TYPES_ROOM);
	const int error = load(side, options, sizes);

	keep_freed_memory(USUAL_ROOM);
	if (error)
		bpf_side__free(side);
	else
		*result = side;
	return error;
}

void bpf_side__free(struct bpf_side *side)
{
	if (!side)
		return;
	if (side->cpus)
		munmap(side->cpus, side->cpu_count * sizeof(struct cpu_state));
	vector_for_each(fd, &side->sample_rings)
		close(*fd);
	vector_free(&side->sample_rings);
	bpf_programs__destroy(side->bpf);
	kernel_types__close(&side->types);
	free(side);
}

int bpf_side__attach(struct bpf_side *side)
{
	bpf_side__controls(side)->attach_time = clock_now();
	const int error = bpf_programs__attach(side->bpf);

	return error ? refusal(error, "attach the BPF programs") : probes_attach(side->bpf);
}

void bpf_side__read_runtimes(struct bpf_side *side, uint32_t runtimes)
{
	if (!(runtimes & RUNTIMES_WALKED_BY_BPF & ~side->runtimes))
		return;
	/* Where there are two, there may be more, and each loading has a fixed cost. */
	side->runtimes = side->runtimes ? RUNTIMES_WALKED_BY_BPF : runtimes;
	const int error = load_runtime_programs(side->bpf, &side->types, side->runtimes);

	if (error)
		log_warning(
			"stacks will lack the frames of interpreted languages, since the kernel refused the programs that read them: %s. Set BPFTHR_DEBUG=1 to see its reasons.",
			strerror(-error));
}

struct memory_programs bpf_side__memory_programs(const struct bpf_side *side)
{
	return memory_programs__of(side->bpf);
}

int bpf_side__event_ring_fd(const struct bpf_side *side)
{
	return bpf_map__fd(side->bpf->maps.event_ring);
}

int bpf_side__code_ring_fd(const struct bpf_side *side)
{
	return bpf_map__fd(side->bpf->maps.code_ring);
}

int bpf_side__sample_ring_fd(const struct bpf_side *side, uint32_t index)
{
	return side->sample_rings.items[index];
}

struct controls *bpf_side__controls(struct bpf_side *side)
{
	return &side->bpf->bss->controls;
}

struct cpu_counters bpf_side__counters(const struct bpf_side *side)
{
	struct cpu_counters sum = { 0 };

	for (uint32_t cpu = 0; cpu < side->cpu_count; cpu++) {
		const volatile struct cpu_counters *counters = &side->cpus[cpu].counts;

		sum.seen_samples += counters->seen_samples;
		sum.samples_ring_full += counters->samples_ring_full;
		sum.samples_ring_busy += counters->samples_ring_busy;
		sum.lost_waits += counters->lost_waits;
		sum.lost_events += counters->lost_events;
		sum.failed_marks += counters->failed_marks;
		sum.allocator_traps += counters->allocator_traps;
		sum.lost_allocations += counters->lost_allocations;
		sum.lost_frees += counters->lost_frees;
		sum.unfinished_calls += counters->unfinished_calls;
	}
	return sum;
}

uint64_t bpf_side__passed_over(const struct bpf_side *side, size_t event)
{
	const bool is_waits = event == MAX_SAMPLED_EVENTS;
	uint64_t sum = 0;

	for (const volatile struct cpu_state *cpu = side->cpus; cpu < side->cpus + side->cpu_count;
	     cpu++)
		sum += is_waits ? cpu->waits.passed_over : cpu->paces[event].passed_over;
	return sum;
}

uint64_t bpf_side__skipped_runs(const struct bpf_side *side)
{
	const struct bpf_programs *bpf = side->bpf;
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

int bpf_side__open_census(struct bpf_side *side)
{
	return open_iterator(side->bpf->links.take_census);
}

int bpf_side__open_wait_adoption(struct bpf_side *side)
{
	return open_iterator(side->bpf->links.adopt_waiting);
}

int bpf_side__open_wait_report(struct bpf_side *side, uint64_t waiting_before)
{
	side->bpf->bss->waiting_before = waiting_before;
	return open_iterator(side->bpf->links.report_waiting);
}

void bpf_side__add_root_process(struct bpf_side *side, int32_t pid)
{
	add_root(side, -pid);
}

void bpf_side__close_roots(struct bpf_side *side)
{
	side->bpf->bss->roots_are_open = false;
}

const char *bpf_side__describe_address(struct bpf_side *side, uint64_t address)
{
	side->bpf->bss->kernel_address = address;
	return run(side->bpf->progs.name_kernel_address) ? "" : side->bpf->bss->kernel_name;
}
