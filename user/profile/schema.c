#include "profile/schema.h"

#define FIELD(kind, record, member, ...)                                     \
	{                                                                    \
		.type = (kind), .offset = offsetof(struct record, member),   \
		.size = sizeof(((struct record *)NULL)->member), __VA_ARGS__ \
	}
#define NUMBER(record, member) FIELD(FIELD_NUMBER, record, member, .most = UINT64_MAX)
#define UP_TO(record, member, limit) FIELD(FIELD_NUMBER, record, member, .most = (limit))
#define CHOICE(record, member, last, otherwise) \
	FIELD(FIELD_CHOICE, record, member, .most = (last), .unknown = (otherwise))
#define TIME(record, member) FIELD(FIELD_TIME, record, member, .most = MAX_TIME - 1)
#define REF(record, member, section) \
	FIELD(FIELD_REF, record, member, .most = UINT64_MAX, .target = (section))
#define TEXT(record, member) FIELD(FIELD_TEXT, record, member)

static const struct field recording_fields[] = {
	TEXT(profile_recording, version),	 TEXT(profile_recording, host),
	TEXT(profile_recording, kernel),	 TEXT(profile_recording, architecture),
	TEXT(profile_recording, boot_id),	 TEXT(profile_recording, target),
	TEXT(profile_recording, event),		 NUMBER(profile_recording, rate_hz),
	NUMBER(profile_recording, cpu_count),	 NUMBER(profile_recording, ring_bytes),
	UP_TO(profile_recording, off_cpu, true),
};

static const struct field event_fields[] = {
	TEXT(profile_event, name),
	CHOICE(profile_event, unit, UNIT_UNKNOWN, UNIT_UNKNOWN),
	UP_TO(profile_event, period, MAX_TIME - 1),
	NUMBER(profile_event, rate_hz),
};

static const struct field process_fields[] = {
	NUMBER(profile_process, pid),
	NUMBER(profile_process, inner_pid),
	REF(profile_process, parent_thread, SECTION_THREADS),
	TIME(profile_process, start),
	TIME(profile_process, end),
	NUMBER(profile_process, exit_status),
};

static const struct field thread_fields[] = {
	REF(profile_thread, process, SECTION_PROCESSES),
	NUMBER(profile_thread, tid),
	TEXT(profile_thread, comm),
	CHOICE(profile_thread, kind, THREAD_UNKNOWN, THREAD_UNKNOWN),
	TIME(profile_thread, start),
	TIME(profile_thread, end),
	NUMBER(profile_thread, cpu_ns),
};

static const struct field program_fields[] = {
	REF(profile_program, process, SECTION_PROCESSES),
	TEXT(profile_program, exe),
	FIELD(FIELD_ARGUMENTS, profile_program, arguments),
	TIME(profile_program, start),
	UP_TO(profile_program, from_exec, true),
	REF(profile_program, exec_thread, SECTION_THREADS),
	NUMBER(profile_program, exec_tid),
};

static const struct field cgroup_fields[] = {
	TEXT(profile_cgroup, path),	     TEXT(profile_cgroup, unit),
	TEXT(profile_cgroup, container_id),  TEXT(profile_cgroup, container_name),
	TEXT(profile_cgroup, image),	     TEXT(profile_cgroup, runtime),
	TEXT(profile_cgroup, pod),	     TEXT(profile_cgroup, pod_namespace),
	TEXT(profile_cgroup, pod_container),
};

static const struct field context_fields[] = {
	REF(profile_context, thread, SECTION_THREADS),
	REF(profile_context, program, SECTION_PROGRAMS),
	REF(profile_context, cgroup, SECTION_CGROUPS),
	NUMBER(profile_context, pid),
	NUMBER(profile_context, tid),
	TEXT(profile_context, comm),
};

static const struct field module_fields[] = {
	CHOICE(profile_module, kind, MODULE_SOURCE, MODULE_UNKNOWN),
	TEXT(profile_module, path),
	TEXT(profile_module, build_id),
	TEXT(profile_module, language),
};

static const struct field progress_fields[] = {
	TIME(profile_progress, time),
	NUMBER(profile_progress, counters.seen_samples),
	NUMBER(profile_progress, counters.own_cpu_ns),
	NUMBER(profile_progress, counters.own_peak_bytes),
	NUMBER(profile_progress, counters.lost[LOSS_SAMPLE_RING_FULL]),
	NUMBER(profile_progress, counters.lost[LOSS_SAMPLE_RING_BUSY]),
	NUMBER(profile_progress, counters.lost[LOSS_SAMPLE_UNWRITTEN]),
	NUMBER(profile_progress, counters.lost[LOSS_WAITS]),
	NUMBER(profile_progress, counters.lost[LOSS_LIFECYCLE_RING_FULL]),
	NUMBER(profile_progress, counters.lost[LOSS_LIFECYCLE_SKIPPED]),
	NUMBER(profile_progress, counters.lost[LOSS_MAPPINGS]),
	NUMBER(profile_progress, counters.lost[LOSS_THROTTLED]),
	NUMBER(profile_progress, counters.lost[LOSS_UNMARKED_TASKS]),
	NUMBER(profile_progress, counters.runnable_ns),
	NUMBER(profile_progress, counters.lost[LOSS_ALLOCATIONS]),
	NUMBER(profile_progress, counters.lost[LOSS_FREES]),
	NUMBER(profile_progress, counters.lost[LOSS_UNFINISHED_CALLS]),
	NUMBER(profile_progress, counters.lost[LOSS_UNTRACKED_BLOCKS]),
	NUMBER(profile_progress, counters.allocator_traps),
	NUMBER(profile_progress, counters.allocator_trap_ns),
};

_Static_assert(ARRAY_SIZE(progress_fields) * sizeof(uint64_t) == sizeof(struct profile_progress),
	       "every counter needs a field");

#define SCHEMA(list, record, ...)                                  \
	{                                                          \
		.fields = (list), .field_count = ARRAY_SIZE(list), \
		.record_size = sizeof(struct record), __VA_ARGS__  \
	}

const struct schema schemas[SECTION_COUNT] = {
	[SECTION_RECORDING] = SCHEMA(recording_fields, profile_recording),
	[SECTION_PROCESSES] = SCHEMA(process_fields, profile_process, .has_ref = true),
	[SECTION_THREADS] = SCHEMA(thread_fields, profile_thread, .has_ref = true),
	[SECTION_PROGRAMS] = SCHEMA(program_fields, profile_program, .has_ref = true),
	[SECTION_CGROUPS] = SCHEMA(cgroup_fields, profile_cgroup, .has_ref = true),
	[SECTION_CONTEXTS] = SCHEMA(context_fields, profile_context),
	[SECTION_MODULES] = SCHEMA(module_fields, profile_module),
	[SECTION_PROGRESS] = SCHEMA(progress_fields, profile_progress),
	[SECTION_EVENTS] = SCHEMA(event_fields, profile_event),
};
