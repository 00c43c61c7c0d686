#include "daemon/metrics.h"

#include <inttypes.h>
#include <string.h>

/* Prometheus tells counters from gauges by their names too. */
static void describe(struct buffer *out, const char *name, const char *help)
{
	const char *ending = strrchr(name, '_');

	buffer__format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		       strcmp(ending, "_total") == 0 ? "counter" : "gauge");
}

static void add(struct buffer *out, const char *name, uint64_t value, const char *help)
{
	describe(out, name, help);
	buffer__format(out, "%s %" PRIu64 "\n", name, value);
}

/* Nanoseconds as seconds, or nanoseconds a second as a ratio. */
static void add_billionths(struct buffer *out, const char *name, uint64_t ns, const char *help)
{
	describe(out, name, help);
	buffer__format(out, "%s %" PRIu64 ".%09" PRIu64 "\n", name, ns / SECOND, ns % SECOND);
}

static void add_labelled(struct buffer *out, const char *name, const char *label, const char *text,
			 uint64_t value)
{
	buffer__format(out, "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

static void add_losses(struct buffer *out, const uint64_t *lost)
{
	const char *samples = "bpfthr_lost_samples_total", *events = "bpfthr_lost_events_total";

	describe(out, samples, "Samples of the target that are in no file.");
	add_labelled(out, samples, "cause", "ring_full", lost[LOSS_SAMPLE_RING_FULL]);
	add_labelled(out, samples, "cause", "ring_busy", lost[LOSS_SAMPLE_RING_BUSY]);
	add_labelled(out, samples, "cause", "unwritten", lost[LOSS_SAMPLE_UNWRITTEN]);
	describe(out, events, "Other records that were lost.");
	add_labelled(out, events, "kind", "wait", lost[LOSS_WAITS]);
	add_labelled(out, events, "kind", "lifecycle",
		     lost[LOSS_LIFECYCLE_RING_FULL] + lost[LOSS_LIFECYCLE_SKIPPED]);
	add_labelled(out, events, "kind", "mapping", lost[LOSS_MAPPINGS]);
	add_labelled(out, events, "kind", "allocation", lost[LOSS_ALLOCATIONS]);
	add_labelled(out, events, "kind", "free", lost[LOSS_FREES]);
	add(out, "bpfthr_throttles_total", lost[LOSS_THROTTLED],
	    "Times that the kernel paused sampling.");
}

static void add_sampling(struct buffer *out, const struct recorder_status *recorder)
{
	add(out, "bpfthr_samples_total", recorder->samples, "Samples taken and unwound.");
	add_billionths(out, "bpfthr_sampled_cpu_seconds_total", recorder->cpu_ns,
		       "The CPU time that the samples stand for.");
	add(out, "bpfthr_sample_rate_hertz", recorder->rate_hz, "The sampling rate now.");
	add_losses(out, recorder->counters.lost);
	add(out, "bpfthr_tracked_threads", recorder->threads, "Threads that are known now.");
	add(out, "bpfthr_tracked_processes", recorder->processes, "Processes that are known now.");
	add(out, "bpfthr_tracked_binaries", recorder->files, "Mapped files that are held now.");
}

static void add_storage(struct buffer *out, const struct daemon_status *status)
{
	const struct archiver_status *archiver = &status->archiver;

	add(out, "bpfthr_writing", !status->write_error, "Whether samples are reaching the disk.");
	add(out, "bpfthr_write_failures_total", archiver->failures,
	    "Files that could not be opened, written or kept.");
	add(out, "bpfthr_closed_files_total", archiver->closed_files, "Files written and closed.");
	add(out, "bpfthr_written_bytes_total", archiver->written_bytes, "The size of those files.");
	add(out, "bpfthr_deleted_files_total", archiver->archive.deleted_files,
	    "Files deleted for their age or the folder's size.");
	add(out, "bpfthr_stored_files", archiver->archive.files, "Closed files in the folder.");
	add(out, "bpfthr_stored_bytes", archiver->archive.bytes, "The space that they take.");
	add(out, "bpfthr_storage_limit_bytes", archiver->archive.max_bytes,
	    "The folder's size limit.");
}

static void add_cost(struct buffer *out, const struct daemon_status *status)
{
	const struct usage usage = usage__measure();

	add_billionths(out, "process_cpu_seconds_total", usage.cpu_ns,
		       "The daemon's own CPU time.");
	add(out, "process_resident_memory_bytes", usage.resident_bytes, "The daemon's own memory.");
	add_billionths(out, "process_start_time_seconds", status->start_unix_ns,
		       "When the daemon started.");
	add_billionths(out, "bpfthr_cpu_budget_ratio", status->budget.cpu_ns_per_second,
		       "The share of one CPU that the daemon may use.");
	add(out, "bpfthr_memory_budget_bytes", status->budget.memory_bytes,
	    "The memory that the daemon may use.");
	add(out, "bpfthr_rate_reductions_total", status->rate_reductions,
	    "Times that the CPU budget lowered the rate.");
	add(out, "bpfthr_cache_drops_total", status->cache_drops,
	    "Times that the memory budget dropped the caches.");
}

/* A metric's lines must stay together, so this goes by metric, and within that by protocol. */
static void add_pushes(struct buffer *out, struct pusher *pusher)
{
	static const struct {
		const char *name;
		size_t offset; /* Of its value in each protocol's counters. */
		const char *help;
	} metrics[] = {
		{ "bpfthr_push_sent_files_total", offsetof(struct push_counters, sent_files),
		  "Files that the server accepted." },
		{ "bpfthr_push_rejected_files_total",
		  offsetof(struct push_counters, rejected_files),
		  "Files that the server refused permanently, in whole or in part." },
		{ "bpfthr_push_rejected_samples_total",
		  offsetof(struct push_counters, rejected_samples),
		  "Samples that it refused for good." },
		{ "bpfthr_push_incomplete_files_total",
		  offsetof(struct push_counters, incomplete_files),
		  "Files that were cut short or damaged, and sent as far as they go." },
		{ "bpfthr_push_dropped_files_total", offsetof(struct push_counters, dropped_files),
		  "Files deleted or unreadable before they were sent." },
		{ "bpfthr_push_waiting_files", offsetof(struct push_counters, waiting_files),
		  "Files that wait to be sent." },
		{ "bpfthr_push_requests_total", offsetof(struct push_counters, requests),
		  "Requests made." },
		{ "bpfthr_push_failed_requests_total",
		  offsetof(struct push_counters, failed_requests),
		  "Requests that were not accepted." },
		{ "bpfthr_push_sent_bytes_total", offsetof(struct push_counters, sent_bytes),
		  "Bytes sent." },
	};
	struct push_counters counters[PUSH_PROTOCOL_COUNT];
	size_t count = 0;

	for (enum push_protocol protocol = 0; protocol < PUSH_PROTOCOL_COUNT; protocol++)
		count += pusher__counters(pusher, protocol, &counters[count]);
	for (size_t i = 0; count && i < ARRAY_SIZE(metrics); i++) {
		describe(out, metrics[i].name, metrics[i].help);
		for (const struct push_counters *each = counters; each < counters + count; each++)
			add_labelled(out, metrics[i].name, "protocol", each->protocol,
				     *(const uint64_t *)((const char *)each + metrics[i].offset));
	}
}

void metrics__format(const struct daemon_status *status, struct pusher *pusher, struct buffer *out)
{
	describe(out, "bpfthr_build_info", "The version of bpfthr.");
	add_labelled(out, "bpfthr_build_info", "version", BPFTHR_VERSION, 1);
	add_sampling(out, &status->recorder);
	add_storage(out, status);
	add_cost(out, status);
	add_pushes(out, pusher);
}
