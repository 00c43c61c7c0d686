/* The input is a JVM's memory and its stack too. It ends with a `struct ending`. */
#include <sys/mman.h>

#include "runtime/java/jvm.h"
#include "tests/fuzz/fuzz.h"

extern const struct runtime java_runtime;

enum {
	MOST_BYTES = 64 * SNAPSHOT_BLOCK
};

struct ending {
	struct jvm_file file;
	uint64_t architecture, sp, fp;
	uint64_t pcs[6];
};

static void step_from(void *state, const struct stack_snapshot *snapshot,
		      const struct ending *ending, uint64_t pc, enum arrival arrival)
{
	AUTO(named_frames__free) struct named_frames named = { 0 };
	struct frame frame = { .machine =
				       ending->architecture % 2 ? &machine_arm64 : &machine_x86_64,
			       .snapshot = snapshot,
			       .known = UINT64_MAX };
	struct generated_step step = { .frame = &frame, .pc = pc, .arrival = arrival, .time = 1 };

	frame__set(&frame, frame.machine->sp, ending->sp);
	frame__set(&frame, frame.machine->fp, ending->fp);
	java_runtime.stepping->step(state, &step);
	java_runtime.stepping->name(state, &step.code, &named);
	java_runtime.stepping->trim(state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("memory", MFD_CLOEXEC);
	const struct process_memory memory = { .fd = fd };
	const uint64_t present = UINT64_MAX;
	struct runtime_file file = { .runtime = &java_runtime };
	struct ending ending;

	if (size < sizeof(ending) || size > MOST_BYTES || write(fd, data, size) != (ssize_t)size)
		return 0;
	memcpy(&ending, data + size - sizeof(ending), sizeof(ending));
	memcpy(file.use.layout, &ending.file, sizeof(ending.file));
	const struct stack_snapshot snapshot = { .architecture = ending.architecture % 2
									 ? ARCHITECTURE_ARM64
									 : ARCHITECTURE_X86_64,
						 .segments = { { 0, size, data, &present } } };
	void *state = java_runtime.stepping->open(&file, &memory, 0);

	for (size_t i = 0; i < ARRAY_SIZE(ending.pcs); i++) {
		step_from(state, &snapshot, &ending, ending.pcs[i], ARRIVAL_INTERRUPTED);
		step_from(state, &snapshot, &ending, ending.pcs[i], ARRIVAL_AFTER_CALL);
	}
	java_runtime.stepping->close(state);
	return 0;
}
