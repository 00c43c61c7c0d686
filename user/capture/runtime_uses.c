#include "capture/runtime_uses.h"

#include <fcntl.h>

#include "bpf/runtime_list.h"
#include "capture/files/command_files.h"
#include "capture/files/file_cache.h"
#include "capture/native.h"
#include "runtime/mentions.h"

enum {
	/* BPF walks each for every sample of that executable, with interrupts off. */
	MOST_USES_OF_PROGRAM = 16
};

struct addition {
	struct runtime_controls *controls;
	const struct runtime_file *runtime;
};

static void publish(struct runtime_controls *controls, uint64_t program,
		    const struct runtime_use *use)
{
	size_t own[MAX_RUNTIME_USES], own_count = 0;

	for (size_t i = 0; i < controls->use_count; i++) {
		if (controls->programs[i] != program)
			continue;
		if (memcmp(&controls->uses[i], use, sizeof(*use)) == 0)
			return;
		own[own_count++] = i;
	}
	/* One that is still needed comes back as soon as a sample lacks its frames. */
	size_t slot = controls->use_count;

	if (own_count >= MOST_USES_OF_PROGRAM)
		slot = own[arc4random_uniform(own_count)];
	else if (slot == MAX_RUNTIME_USES)
		slot = arc4random_uniform(MAX_RUNTIME_USES);

	__atomic_store_n(&controls->programs[slot], 0, __ATOMIC_SEQ_CST);
	controls->uses[slot] = *use;
	__atomic_store_n(&controls->programs[slot], program, __ATOMIC_SEQ_CST);
	__atomic_store_n(&controls->use_count, MAX(controls->use_count, (uint32_t)slot + 1),
			 __ATOMIC_SEQ_CST);
}

/* The bounds of the code and the data are worked out as the kernel does. */
static void add_for_executable(const struct addition *addition, const struct binary *program,
			       uint64_t debug_slot)
{
	uint64_t start_code = UINT64_MAX, end_code = 0, end_data = 0;
	struct runtime_use use = addition->runtime->use;

	vector_for_each(segment, &binary__layout(program)->segments) {
		if (segment->type != PT_LOAD)
			continue;
		end_data = MAX(end_data, segment->address + segment->size);
		if (segment->flags & PF_X) {
			start_code = MIN(start_code, segment->address);
			end_code = MAX(end_code, segment->address + segment->size);
		}
	}
	use.origin = (int64_t)((use.dynamic ? debug_slot : 0) - start_code);
	const uint64_t key = program_key(start_code, end_code, end_data);

	if (RUNTIMES_WALKED_BY_BPF >> use.runtime & 1)
		publish(addition->controls, key, &use);
	else
		addition->controls->is_urgent[key % URGENT_PROGRAM_SLOTS] = true;
}

static void add_if_executable(const struct mapping *mapping, void *addition)
{
	const struct cached_file *file = cached_file_of(mapping->file);

	if (file->debug_slot && file->mapped.binary)
		add_for_executable(addition, file->mapped.binary, file->debug_slot);
}

void runtime_uses__add(struct bpf_side *side, const struct program *program,
		       struct mapped_file *file)
{
	struct addition addition = { &bpf_side__controls(side)->runtimes,
				     cached_file_of(file)->runtime };

	if (!addition.runtime || !addition.runtime->is_readable)
		return;
	if (RUNTIMES_WALKED_BY_BPF >> addition.runtime->use.runtime & 1)
		bpf_side__read_runtimes(side, 1 << addition.runtime->use.runtime);
	if (addition.runtime->use.dynamic)
		map_group__visit(program->group, add_if_executable, &addition);
	else
		add_for_executable(&addition, file->binary, 0);
	/* Only now, as samples have no frames until BPF has been told. */
	runtime_file__find_own_code(cached_file_of(file)->runtime, file->binary);
}

static void expect_file(void *side, int fd, UNUSED const char *path, struct binary *program)
{
	struct binary *binary;

	if (!program || binary__architecture(program) != NATIVE_ARCHITECTURE ||
	    binary__open(fcntl(fd, F_DUPFD_CLOEXEC, 0), &binary))
		return;
	const struct exports exports = exports__of(binary);
	struct runtime_file *runtime = runtime_file__recognize(&exports);
	const uint64_t debug_slot = runtime ? exports__of(program).debug_slot : 0;

	if (runtime && runtime->is_readable && (debug_slot || !runtime->use.dynamic))
		add_for_executable(
			&(struct addition){ &bpf_side__controls(side)->runtimes, runtime }, program,
			debug_slot);
	runtime_file__free(runtime);
	binary__put(binary);
}

void runtime_uses__expect_command(struct bpf_side *side, char *const *command)
{
	const uint32_t runtimes = runtimes_mentioned_by(command) & RUNTIMES_WALKED_BY_BPF;

	if (!runtimes)
		return;
	bpf_side__read_runtimes(side, runtimes);
	command_files_visit(command, expect_file, side);
}
