#include "capture/kernel/memory_programs.h"

#include "capture/kernel/skeleton.h"

#define SMALLEST_RING (64 * KIB)
#define LARGEST_RING (256 * MIB)

/* A change is far smaller than a stack, but most of them have none. */
static size_t ring_bytes(const struct recorder_options *options)
{
	const uint64_t usual = options->memory == MEMORY_ALL ? 32 * MIB : 8 * MIB;
	const uint64_t wanted = options->ring_bytes ? options->ring_bytes / 4 : usual;

	return (size_t)1 << (63 - __builtin_clzll(MIN(MAX(wanted, SMALLEST_RING), LARGEST_RING)));
}

void memory_programs__choose(struct bpf_programs *bpf, const struct recorder_options *options)
{
	const bool is_wanted = options->memory != MEMORY_NONE;

	bpf_program__set_autoload(bpf->progs.on_allocator, is_wanted);
	bpf_program__set_autoload(bpf->progs.on_mapping_call, is_wanted);
	bpf_program__set_autoload(bpf->progs.on_allocating_thread_free, is_wanted);
	bpf_program__set_autoattach(bpf->progs.on_allocator, false);
	bpf_program__set_autoattach(bpf->progs.on_mapping_call, false);
	bpf_map__set_autocreate(bpf->maps.allocating_threads, is_wanted);
	bpf_map__set_autocreate(bpf->maps.memory_controls, is_wanted);
	bpf_map__set_autocreate(bpf->maps.memory_ring, is_wanted);
	bpf_map__set_autocreate(bpf->maps.on_allocator_successor, is_wanted);
	bpf_map__set_autocreate(bpf->maps.on_mapping_call_successor, is_wanted);
	bpf_map__set_max_entries(bpf->maps.allocating_threads,
				 bpf_map__max_entries(bpf->maps.task_states));
	bpf_map__set_max_entries(bpf->maps.memory_ring, ring_bytes(options));
	bpf->rodata->settings.memory = (struct memory_settings){
		.ring_bytes = ring_bytes(options),
		.event = event_list__first_of(&options->events, SOURCE_MEMORY),
		.is_on = is_wanted,
		.takes_all = options->memory == MEMORY_ALL,
	};
}

struct memory_programs memory_programs__of(const struct bpf_programs *bpf)
{
	return (struct memory_programs){
		.on_allocator = bpf->progs.on_allocator,
		.on_mapping_call = bpf->progs.on_mapping_call,
		.controls_fd = bpf_map__fd(bpf->maps.memory_controls),
		.ring_fd = bpf_map__fd(bpf->maps.memory_ring),
		.ring_bytes = bpf_map__max_entries(bpf->maps.memory_ring),
	};
}
