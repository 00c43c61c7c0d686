/* The input is a .NET process's memory and its stack too. It ends with a `struct ending`. */
#include <sys/mman.h>

#include "runtime/dotnet/method_map.h"
#include "runtime/runtime.h"
#include "tests/fuzz/fuzz.h"

extern const struct runtime dotnet_runtime;

enum {
	MOST_BYTES = 64 * SNAPSHOT_BLOCK
};

struct ending {
	struct dotnet_layout layout;
	uint64_t pcs[4];
};

static void step_from(void *state, const struct stack_snapshot *snapshot, uint64_t pc,
		      enum arrival arrival)
{
	AUTO(named_frames__free) struct named_frames named = { 0 };
	struct frame frame = { .machine = machine__of(snapshot->architecture),
			       .snapshot = snapshot,
			       .known = UINT64_MAX };
	struct generated_step step = { .frame = &frame, .pc = pc, .arrival = arrival };

	if (dotnet_runtime.stepping->step(state, &step) != STEP_UNREAD)
		dotnet_runtime.stepping->name(state, &step.code, &named);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("memory", MFD_CLOEXEC);
	const struct process_memory memory = { .fd = fd };
	const uint64_t present = UINT64_MAX;
	struct runtime_file file = { .runtime = &dotnet_runtime };
	struct ending ending;

	if (size < sizeof(ending) || size > MOST_BYTES || write(fd, data, size) != (ssize_t)size)
		return 0;
	memcpy(&ending, data + size - sizeof(ending), sizeof(ending));
	memcpy(file.use.layout, &ending.layout, sizeof(ending.layout));
	const struct stack_snapshot snapshot = { .architecture = ending.layout.architecture,
						 .segments = { { 0, size, data, &present } } };

	if (!machine__of(snapshot.architecture))
		return 0;
	void *state = dotnet_runtime.stepping->open(&file, &memory, 0);

	for (size_t i = 0; i < ARRAY_SIZE(ending.pcs); i++) {
		step_from(state, &snapshot, ending.pcs[i], ARRIVAL_INTERRUPTED);
		step_from(state, &snapshot, ending.pcs[i], ARRIVAL_AFTER_CALL);
	}
	dotnet_runtime.stepping->close(state);
	return 0;
}
