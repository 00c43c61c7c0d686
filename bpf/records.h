/* All that the BPF programs and user space share: settings, counters and the rings' records. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtime_records.h"

enum {
	COMM_BYTES = 16,
	MAX_EVENT_TEXT = 4096, /* Arguments, or a cgroup's path. */
	MAX_KERNEL_FRAMES = 127,
	MAX_KERNEL_NAME = 640,
	RECORD_REGISTERS = 32,
	RECORD_CODE = 32,
	RECORD_SEGMENTS = 3,
	COPY_BLOCK = 4096,
	MAX_STACK_COPY = 1 << 20, /* For all segments together. */
	RING_HEADER = 8,
	MAX_SAMPLED_EVENTS = 16,
	PRESENT_WORDS = MAX_STACK_COPY / COPY_BLOCK / 64 + 1,
	BLIND_STACK_COPY = 32 << 10, /* When the stack's top is unknown. */
	COPY_HINT_SLOTS = 4096,
	FRAME_HINT_SLOTS = 1024, /* Two threads that share one keep cutting each other's stacks. */
	HINT_CALLERS = 56,
	LINK_HINT_SLOTS = 1024,
	HOME_STACK_COPY = 8 << 10, /* Of a thread's own stack, while it runs on another. */
	WAITS_PER_STEP = 16,	   /* Of unfinished ones, reported before the rings are emptied. */
};

enum filter_kind {
	FILTER_PROCESSES, /* The marked tasks, whose children are marked in turn. */
	FILTER_THREADS,	  /* The marked tasks alone. */
	FILTER_CGROUP,
	FILTER_NONE,
};

/* Each CPU's budget: see bpf/thinning.h. */
enum {
	/* Records may take one part in this many of a CPU's time, and interrupts as much again. */
	CPU_SHARE_DIVISOR = 4,
	/* How far ahead an event may spend its share: further, if its count was asked for. */
	SHORT_BURST_NS = 50000000,
	LONG_BURST_NS = 1000000000,
};

enum sampled_kind {
	SAMPLED_TIMER,
	SAMPLED_COUNTER,     /* The kernel says what each interrupt stands for. */
	SAMPLED_OCCURRENCES, /* The program runs for every one. */
};

struct event_settings {
	uint32_t kind;	     /* enum sampled_kind */
	uint32_t group_size; /* One of so many runs of the program is a sample; 0 goes by rate. */
	uint32_t burst_ns;
};

struct memory_settings {
	uint32_t ring_bytes;
	uint32_t event; /* The place of `allocated`. */
	bool is_on, takes_all;
};

/* Fixed before loading, so the verifier drops the code that is not needed. */
struct settings {
	uint32_t filter;	  /* enum filter_kind */
	int32_t cgroup_hierarchy; /* 0 is v2. */
	uint32_t sample_ring_count, sample_ring_bytes, event_ring_bytes;
	uint32_t page_shift;
	uint32_t runtimes; /* A bit for each whose walker is wanted. */
	uint32_t workspace_count;
	bool roots_await_exec; /* What they run now is the launcher, not the command. */
	bool keep_arguments;
	bool off_cpu;
	bool translates_pids;	/* A constant, so that the verifier has fewer branches to follow. */
	uint32_t share_divisor; /* Of a CPU, for each event and for the waits. */
	struct event_settings events[MAX_SAMPLED_EVENTS];
	struct memory_settings memory;
};

/* A large frame that a thread's stack had, and the return addresses by which to know it again. */
struct frame_hint {
	uint64_t thread;    /* Its start time, since BPF may not hash a task's address. */
	uint64_t bottom;    /* Its function's stack pointer. */
	uint64_t low, high; /* The part that need not be copied. */
	uint64_t callee_slot, callee_return;
	uint64_t digest; /* Of `low`, and then the words in the callers' slots. */
	uint32_t caller_count;
	int32_t caller_slots[HINT_CALLERS]; /* From `high`. */
};

static inline uint64_t frame_hint__digest(uint64_t digest, uint64_t word)
{
	return (digest ^ word) * 0x9e3779b97f4a7c15;
}

static inline uint64_t frame_hint__slot(uint64_t thread)
{
	return (frame_hint__digest(0, thread) >> 32) % FRAME_HINT_SLOTS;
}

/* Where a thread's walks have gone on from the stack that it ran on. */
struct link_hint {
	uint64_t thread; /* Its start time. */
	uint64_t slot;	 /* A word of its own stack that holds another's stack pointer, or 0. */
	uint64_t window; /* Any further place. */
	uint32_t window_size;
	uint32_t home_size;  /* What to copy of its own stack besides HOME_STACK_COPY. */
	uint32_t uses_left;  /* BPF counts this down, so a hint that no walk needs lapses. */
	uint32_t slot_votes; /* Only for user space. */
};

static inline uint64_t link_hint__slot(uint64_t thread)
{
	return (frame_hint__digest(0, thread) >> 32) % LINK_HINT_SLOTS;
}

/* Changed while recording, through shared memory: a map system call would drop samples. */
struct controls {
	uint64_t cgroup_id;    /* The target. */
	uint64_t attach_time;  /* Tasks older than this are targets only if marked. */
	uint64_t period_ns;    /* 0 while not recording. */
	uint64_t long_wait_ns; /* Shorter waits are sampled. 0 while not recording. */
	uint64_t waits_from;   /* When the recording began. */
	/* Targets go by cgroup, or BPF could not mark a task whose parent may be one. */
	bool may_lack_marks;
	/* By global tgid: how often to double BLIND_STACK_COPY for that process. */
	uint8_t copy_doublings[COPY_HINT_SLOTS];
	struct frame_hint frame_hints[FRAME_HINT_SLOTS];
	struct link_hint link_hints[LINK_HINT_SLOTS];
	struct runtime_controls runtimes;
};

struct cpu_counters {
	uint64_t seen_samples;
	uint64_t samples_ring_full, samples_ring_busy;
	uint64_t lost_waits, lost_events;
	uint64_t failed_marks;
	uint64_t allocator_traps, lost_allocations, lost_frees, unfinished_calls;
};

/* How one event's samples on one CPU are going. */
struct event_pace {
	uint64_t paid_until; /* When its share of the CPU will have covered its records so far. */
	uint64_t due_at;     /* When the rate would have given as many samples. */
	uint64_t began_at;   /* The current group of occurrences, of which one is chosen. */
	uint32_t size, position, chosen;
	uint32_t is_forced;   /* The group is larger than asked for. */
	uint64_t passed_over; /* In such groups. */
};

struct cpu_state {
	struct cpu_counters counts;
	struct event_pace paces[MAX_SAMPLED_EVENTS], waits;
} __attribute__((aligned(64)));

enum task_flag {
	TASK_IS_KERNEL = 1 << 0,
	TASK_IS_IO_WORKER = 1 << 1,
	TASK_IN_EXEC = 1 << 2,
	TASK_HAS_NO_IMAGE =
		1 << 3, /* Exec has switched to an address space that is not yet loaded. */
};

/* In every record, so that any one of them can introduce a task or expose a missed event. */
struct task_identity {
	uint64_t task;	     /* Its kernel address: a key that never leaves memory. */
	uint64_t start_time; /* An exec from a non-leader changes this to process_start. */
	uint64_t process_start;
	uint64_t cgroup_id;
	uint32_t global_tgid;
	int32_t pid, tid; /* In bpfthr's pid namespace; -1 if it has none there. */
	uint32_t exec_count;
	char comm[COMM_BYTES];
	uint32_t flags; /* enum task_flag */
};

enum event_kind {
	EVENT_PRESENT, /* From a census, not from the ring. */
	EVENT_BORN,
	EVENT_EXEC, /* Text: the arguments. */
	EVENT_RENAME,
	EVENT_ENTER_CGROUP, /* Text: its path. */
	EVENT_MOVE_CODE,
	EVENT_EXIT,
	EVENT_FREE,
};

/* A record of the lifecycle ring. */
struct task_event {
	uint64_t time;
	uint32_t kind;	    /* enum event_kind */
	uint32_t text_size; /* The bytes that follow. */
	struct task_identity who;
	uint64_t cpu_ns;
	uint64_t runnable_ns; /* Spent waiting for a CPU; 0 without CONFIG_SCHED_INFO. */
	uint32_t uid, gid;
	int32_t inner_pid;
	uint32_t mount_namespace; /* Its inode number; 0 for a task that is ending. */
	union {
		struct {
			struct task_identity
				parent; /* Its `task` is 0 if it is outside the target. */
			bool shares_memory;
			bool newly_marked; /* By this census. */
		} origin;		   /* EVENT_BORN and EVENT_PRESENT */
		struct {
			int32_t old_tid; /* -1 in a nested pid namespace. */
		} exec;
		struct {
			uint64_t from, to, size; /* `to` is 0 if unknown. */
		} move;
		struct {
			int32_t status;
			bool ends_process;
		} exit;
	};
};

enum stack_kind {
	STACK_OF_SAMPLE,
	STACK_OF_WAIT,
	STACK_OF_WAKER,
	STACK_OF_ALLOCATION,
};

enum stack_flag {
	HAS_USER_STATE = 1 << 0, /* `pc` and `registers` are set. */
	IN_SYSTEM_CALL = 1 << 1,
	IS_32_BIT = 1 << 2,
	CUT_BY_PRESSURE = 1 << 3,
	OUTSIDE_TARGET = 1 << 4, /* A waker: the kernel frames only tell interrupts from threads. */
	WAITS_FOR_DISK = 1 << 5,
	WAITS_UNINTERRUPTIBLY = 1 << 6,
	HAS_HOLE = 1 << 7, /* The first two segments are one stack, less a large frame's inside. */
	CONTINUES_WAIT = 1 << 8, /* Its blocked part goes on from one that was reported. */
	HAS_WATCHED_COUNTS = 1 << 11,
	AWAY_FROM_HOME =
		1 << 12, /* The first segment has no known top; the second is the thread's. */
};

struct copied_segment {
	uint64_t address;
	uint32_t size;
	uint32_t offset;		 /* Of its bytes in the record. */
	uint64_t present[PRESENT_WORDS]; /* A bit for each COPY_BLOCK that it touches. */
};

/* What Go's runtime has noted about a thread's stacks; see `struct go_state`. */
struct go_stacks {
	uint64_t low, high;
	uint64_t sp, pc, link;
	uint64_t system_sp;
};

/* A stretch of time off the CPU. A weight of 0 leaves it out. */
struct wait_part {
	uint64_t start, ns, weight_ns;
};

/* A record of a sample ring. Kernel frames follow it, leaf first, then the segments' bytes, and
 * then the trailer, which has the frames of language runtimes. */
struct stack_record {
	uint64_t time;
	uint16_t kind;	/* enum stack_kind */
	uint16_t flags; /* enum stack_flag */
	uint16_t cpu;
	uint16_t kernel_frames;
	struct task_identity who;
	union {
		struct {
			uint64_t value;
			uint32_t event; /* Its place in the settings. */
		} sample;
		struct {
			struct wait_part blocked, queued;
		} wait;
		struct {
			uint64_t task, at; /* `at` is the start of that task's queued part. */
		} woken;
		struct {
			uint64_t time, address; /* Of its struct memory_change. */
			bool is_mapping;
		} allocation;
	};
	uint64_t pc;
	uint32_t trailer_offset, trailer_count;
	uint32_t watched[WATCHED_COUNTS];
	struct copied_segment segments[RECORD_SEGMENTS];
	struct go_stacks go;
	uint8_t code[RECORD_CODE]; /* From the pc on, since generated code is in no file. */
	uint64_t registers[RECORD_REGISTERS]; /* By DWARF number. */
};
