/*
 * What a profile holds, as the writer takes it and the reader gives it back.
 *
 * A `profile_ref` names a process, thread, program or cgroup; 0 is none. To the writer it is any
 * number that the recorder keeps unique, and a record may be written again, or only later, as more
 * becomes known. In a loaded profile it is an index into the table of its kind.
 *
 * Strings are untrusted bytes; unknown ones are "" (the writer also takes NULL). Times are
 * CLOCK_MONOTONIC nanoseconds. Files store the enums' numbers, so add only at their ends. An
 * "unknown" that ends one is never stored: it is how a later bpfthr's values read, and stays last.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind/stack_end.h"

typedef uint64_t profile_ref;

enum {
	UNKNOWN_ID = -1,
	UNKNOWN_STATUS = -1
};

enum unit {
	UNIT_NANOSECONDS,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_SAMPLES, /* What they stand for is not known: version 1's hardware events. */
	UNIT_UNKNOWN,
};

/* Something that was sampled. Any in nanoseconds but the waits is a measure of CPU time. */
struct profile_event {
	const char *name; /* As it was typed. */
	enum unit unit;
	/* As asked for: a sample for each `period` of the unit, or else `rate_hz` a second. */
	uint64_t period;
	uint32_t rate_hz;
};

/* The events of --memory, in bytes. With a period of 1, they took every call. */
#define ALLOCATED_EVENT "allocated"
#define HELD_EVENT "held"

enum {
	MAX_EVENTS = 64 /* In a file or a folder, besides the waits. */
};

/* The facts of one run of the recorder; every file of that run has them. */
struct profile_recording {
	uint64_t id;	     /* Random. Refs mean the same in all files with one id. */
	const char *version; /* Of bpfthr. */
	const char *host, *kernel, *architecture, *boot_id;
	const char *target; /* For people: "make -j8", "pid 1200", "the whole host". */
	/* For the writer, in the order asked for. Waits are an event that needs no entry. */
	const struct profile_event *events;
	uint32_t event_count;
	const char *event; /* Version 1's only one, which stands in if there are no `events`. */
	uint32_t rate_hz;  /* As asked for; each sample has its own value. */
	uint32_t cpu_count;
	uint64_t ring_bytes; /* What --buffer was, to suggest more. */
	bool off_cpu;
	/* The wall clock less the monotonic one. Given 0, the writer reads the clocks itself. */
	int64_t unix_offset_ns;
};

struct profile_process {
	int32_t pid;		   /* In bpfthr's pid namespace, or UNKNOWN_ID. */
	int32_t inner_pid;	   /* In its own. */
	profile_ref parent_thread; /* The thread that created it, if that is in the profile. */
	uint64_t start, end;	   /* `end` is 0 while it lives. */
	int32_t exit_status;	   /* As from wait(), or UNKNOWN_STATUS. */
};

enum thread_kind {
	THREAD_USER,
	THREAD_KERNEL,
	THREAD_IO_WORKER,
	THREAD_UNKNOWN,
};

struct profile_thread {
	profile_ref process;
	int32_t tid;	  /* The first that it had; an exec may give it the process's. */
	const char *comm; /* The latest. */
	enum thread_kind kind;
	uint64_t start;	 /* It may be before the recording. */
	uint64_t end;	 /* 0 while it lives. */
	uint64_t cpu_ns; /* By the scheduler's count, within this file; 0 until known. */
};

/* What a process ran from its start, or from one exec, until the next. */
struct profile_program {
	profile_ref process;
	const char *exe;
	const char *arguments; /* Each ends with a NUL; the last may be cut short. */
	uint32_t arguments_size;
	uint64_t start;
	bool from_exec;		 /* Otherwise it was inherited, or running when it was found. */
	profile_ref exec_thread; /* Who made the exec, if known, */
	int32_t exec_tid;	 /* and the tid that it had until then. */
};

struct profile_cgroup {
	const char *path;
	const char *unit;	  /* systemd's. */
	const char *container_id; /* "" outside a container, as are the rest. */
	const char *container_name, *image, *runtime;
	const char *pod, *pod_namespace, *pod_container;
};

/* Who a sample is of, as of its moment. */
struct profile_context {
	profile_ref thread, program, cgroup;
	int32_t pid, tid;
	const char *comm;
};

enum module_kind {
	MODULE_UNKNOWN,
	MODULE_FILE,
	MODULE_VDSO,
	MODULE_JIT,
	MODULE_KERNEL, /* "[kernel]", "[ext4]", "[bpf]". Addresses are offsets in the function. */
	MODULE_SOURCE, /* A source file that a language runtime runs. Addresses mean nothing. */
};

enum {
	MODULE_KIND_COUNT = MODULE_SOURCE + 1
};

struct profile_module {
	enum module_kind kind;
	const char *path;
	const char *build_id; /* In hex. */
	/* Of a source file, its language. Of other code, the language whose runtime it is part of.
	 */
	const char *language;
};

/* Whether it is a runtime's own code, such as an interpreter's, which views fold away. */
static inline bool profile_module__is_machinery(const struct profile_module *module)
{
	return module->kind != MODULE_SOURCE && *module->language;
}

/* One function at a location. A location's frames go from the innermost inlined one outwards. */
struct profile_frame {
	const char *symbol; /* As the binary has it, so perhaps mangled. */
	const char *file;
	uint32_t line;
};

enum wait_kind {
	WAIT_RUNNABLE,
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_IO, /* Network or pipe. */
	WAIT_SLEEP,
	WAIT_OTHER,
	WAIT_KIND_COUNT,
};

enum waker_kind {
	WAKER_NONE, /* No wake-up was seen, or it was only preempted. */
	WAKER_THREAD,
	WAKER_INTERRUPT,
	WAKER_TIMER,
	WAKER_UNKNOWN,
};

struct profile_wait {
	uint64_t ns; /* This wait's own length. */
	enum wait_kind kind;
	enum waker_kind waker;
	uint32_t waker_context; /* For WAKER_THREAD; outside the target, only ids and a comm. */
	uint32_t waker_stack;	/* 0 if it was not taken. */
};

/* What a sample of held memory says. One that takes bytes back has the context, stack and birth of
 * the one that gave them. */
enum holding {
	HOLDING_NONE, /* It is of another event. */
	HOLDING_BEGINS,
	HOLDING_FREED,
	HOLDING_HANDED_ON, /* To the next file, which begins with them. */
	HOLDING_LEFT,	   /* Their program ended, so they count as held. It has no birth. */
	HOLDING_UNKNOWN,
};

struct profile_sample {
	uint64_t time; /* For a wait, its start. */
	/* How much of its event's unit it stands for: the sampling period, or for a wait its length
	 * over the chance that it was kept. */
	uint64_t value;
	/* To the writer, a place in the recording's `events`, which a wait need not set. In a
	 * loaded profile, a place in its table. */
	uint32_t event;
	uint32_t cpu;
	uint32_t context;
	uint32_t stack;
	bool off_cpu;
	/* Only of memory: about how many bytes each sampled block stood for; 1 if all were taken.
	 */
	uint32_t grain;
	enum holding holding;
	struct profile_wait wait; /* Only if off_cpu. */
	uint64_t age_ns;	  /* Only of held memory. */
};

/* When held memory was allocated. Before the clock's start, that is 0. */
static inline uint64_t profile_sample__birth(const struct profile_sample *sample)
{
	return sample->time > sample->age_ns ? sample->time - sample->age_ns : 0;
}

enum loss_cause {
	LOSS_SAMPLE_RING_FULL,	  /* Samples. A larger --buffer or a lower -F avoids it. */
	LOSS_SAMPLE_RING_BUSY,	  /* Samples: the ring had room, but its lock was held. */
	LOSS_SAMPLE_UNWRITTEN,	  /* Samples that a full or failing disk did not take. */
	LOSS_WAITS,		  /* Off-CPU records. A larger --buffer avoids it. */
	LOSS_LIFECYCLE_RING_FULL, /* Fork, exec, exit and rename events; likewise. */
	LOSS_LIFECYCLE_SKIPPED,	  /* The same, which the kernel did not run the program for. */
	LOSS_MAPPINGS,		  /* Side-band records. A larger --buffer avoids it. */
	LOSS_THROTTLED,		  /* Times that the kernel paused sampling. A lower -F avoids it. */
	LOSS_UNMARKED_TASKS,   /* Tasks that found the task table full. A larger --buffer avoids it.
				*/
	LOSS_ALLOCATIONS,      /* A larger --buffer avoids it. */
	LOSS_FREES,	       /* Likewise. Their blocks may count as held. */
	LOSS_UNFINISHED_CALLS, /* Of an allocator, which were not seen to return. */
	LOSS_UNTRACKED_BLOCKS, /* Allocations past the limit on held blocks. */
	LOSS_CAUSE_COUNT,
};

/* Counts since the file began. */
struct profile_counters {
	uint64_t seen_samples; /* Those of all events but waits that reached BPF: kept plus lost. */
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t own_cpu_ns; /* The recorder's, in user space and its system calls. */
	uint64_t own_peak_bytes;
	/* The target's waiting for a CPU, by the scheduler. It is whole only at the file's end. */
	uint64_t runnable_ns;
	uint64_t allocator_traps, allocator_trap_ns; /* What --memory cost the target. */
};

static inline uint64_t profile_counters__lost_samples(const struct profile_counters *counters)
{
	return counters->lost[LOSS_SAMPLE_RING_FULL] + counters->lost[LOSS_SAMPLE_RING_BUSY] +
	       counters->lost[LOSS_SAMPLE_UNWRITTEN];
}
