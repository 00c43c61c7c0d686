/* The Firefox Profiler's processed format, with a track for each thread that has samples. */
#include "base/clock.h"
#include "export/export.h"
#include "export/firefox_tables.h"
#include "export/stream.h"
#include "query/words.h"

enum {
	/* The viewer upgrades older files, and refuses newer ones than its own. */
	PROCESSED_VERSION = 70,
	GECKO_VERSION = 36,
	MOST_VISIBLE_TRACKS = 15,
};

struct entry {
	uint64_t time, value;
	uint32_t stack;
	bool is_wait;
};

struct track {
	uint32_t context; /* The latest. */
	uint64_t total;
	VECTOR(struct entry) entries;
	VECTOR(const struct profile_program *) execs;
	/* How many other processes, and threads, had the same id. */
	uint32_t pid_repeat, tid_repeat;
	bool is_main;
};

struct firefox {
	struct query *query;
	const struct profile *profile;
	struct firefox_tables *tables;
	VECTOR(struct track) tracks;
	struct table track_numbers; /* Counted from 1, until the tracks are sorted. */
	struct json json;
};

static void firefox__free(struct firefox *file)
{
	vector_for_each(track, &file->tracks) {
		vector_free(&track->entries);
		vector_free(&track->execs);
	}
	vector_free(&file->tracks);
	table__free(&file->track_numbers);
	firefox_tables__free(file->tables);
	json__free(&file->json);
}

static const struct profile_context *context_of(const struct firefox *file,
						const struct track *track)
{
	return &file->profile->contexts.items[track->context];
}

static profile_ref process_of(const struct firefox *file, const struct track *track)
{
	return file->profile->threads.items[context_of(file, track)->thread].process;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct firefox *file = closure;
	const struct profile_context *context = &file->profile->contexts.items[sample->context];
	uint64_t *number = table__slot(&file->track_numbers, context->thread,
				       context->thread ? 0 : context->tid);

	if (!*number) {
		vector_resize(&file->tracks, file->tracks.count + 1);
		*number = file->tracks.count;
	}
	struct track *track = &file->tracks.items[*number - 1];

	track->context = sample->context;
	track->total += sample->value;
	vector_push(&track->entries,
		    (struct entry){ sample->time, sample->value,
				    firefox_tables__stack(file->tables, sample), sample->off_cpu });
	return 0;
}

/* An exec goes on the track of the thread that made it, or else on any of its process. */
static void place_execs(struct firefox *file)
{
	AUTO(table__free) struct table by_process = { 0 };

	for (size_t number = file->tracks.count; number > 0; number--)
		table__put(&by_process, process_of(file, &file->tracks.items[number - 1]), 0,
			   number);
	vector_for_each(program, &file->profile->programs) {
		if (!program->from_exec || !program->process ||
		    program->start < file->query->start || program->start > file->query->end)
			continue;
		const uint64_t own = table__get(&file->track_numbers, program->exec_thread, 0);
		const uint64_t number = own && program->exec_thread
						? own
						: table__get(&by_process, program->process, 0);

		if (number)
			vector_push(&file->tracks.items[number - 1].execs, program);
	}
}

/* The viewer tells processes and threads apart by their ids alone, and shows only one main thread
 * of a process. */
static void tell_apart(struct firefox *file)
{
	enum {
		PID_USES,
		TID_USES
	};
	AUTO(table__free) struct table uses = { 0 }, processes = { 0 }, mains = { 0 };

	vector_for_each(track, &file->tracks) {
		const struct profile_context *context = context_of(file, track);
		const profile_ref process = process_of(file, track);
		uint64_t *place = table__slot(&processes, process, context->pid);

		if (!*place)
			*place = ++*table__slot(&uses, PID_USES, context->pid);
		track->pid_repeat = *place - 1;
		track->tid_repeat = (*table__slot(&uses, TID_USES, context->tid))++;
		track->is_main = context->tid == context->pid &&
				 (*table__slot(&mains, process, context->pid))++ == 0;
	}
}

static double milliseconds(uint64_t ns)
{
	return (double)ns / MILLISECOND;
}

/* Since the profile's start, as --time takes it. */
static void add_time(struct firefox *file, const char *key, uint64_t time)
{
	json__real(&file->json, key,
		   milliseconds(MAX(time, file->profile->start) - file->profile->start));
}

static void add_life(struct firefox *file, const char *start_key, uint64_t start,
		     const char *end_key, uint64_t end)
{
	add_time(file, start_key, start);
	if (end)
		add_time(file, end_key, end);
	else
		json__null(&file->json, end_key);
}

static void add_id(struct json *json, const char *key, int32_t id, uint32_t repeat)
{
	AUTO_FREE char *text = repeat ? string_format("%s.%u", id_text(id).text, repeat)
				      : string_copy(id_text(id).text);

	json__string(json, key, text);
}

static const char *weight_type(enum unit unit)
{
	if (unit == UNIT_NANOSECONDS)
		return "tracing-ms";
	/* It has no other word for a count. */
	return unit == UNIT_BYTES ? "bytes" : "samples";
}

static void add_samples(struct firefox *file, const struct track *track)
{
	const bool is_time = file->query->measure.unit == UNIT_NANOSECONDS;
	struct json *json = &file->json;

	json__begin_object(json, "samples");
	json__count(json, "length", track->entries.count);
	json__string(json, "weightType", weight_type(file->query->measure.unit));
	json__begin_array(json, "stack");
	vector_for_each(entry, &track->entries)
		json__count(json, NULL, entry->stack);
	json__end_array(json);
	json__begin_array(json, "time");
	vector_for_each(entry, &track->entries)
		add_time(file, NULL, entry->time);
	json__end_array(json);
	json__begin_array(json, "weight");
	vector_for_each(entry, &track->entries)
		json__real(json, NULL, is_time ? milliseconds(entry->value) : (double)entry->value);
	json__end_array(json);
	/* Without this, a track is drawn as busy from each sample to the next. */
	if (is_time && file->query->measure.kind != MEASURE_OFF_CPU) {
		json__begin_array(json, "threadCPUDelta");
		vector_for_each(entry, &track->entries)
			json__count(json, NULL, entry->is_wait ? 0 : entry->value);
		json__end_array(json);
	}
	json__end_object(json);
}

static void add_markers(struct firefox *file, const struct track *track)
{
	AUTO_FREE char *name = string_format("%u", firefox_tables__string(file->tables, "exec"));
	const size_t count = track->execs.count;
	struct json *json = &file->json;

	json__begin_object(json, "markers");
	json__count(json, "length", count);
	firefox_add_constant(json, "name", name, count);
	firefox_add_constant(json, "category", "0", count);
	firefox_add_constant(json, "phase", "0" /* An instant. */, count);
	firefox_add_constant(json, "endTime", "null", count);
	json__begin_array(json, "startTime");
	vector_for_each(program, &track->execs)
		add_time(file, NULL, (*program)->start);
	json__end_array(json);
	json__begin_array(json, "data");
	vector_for_each(program, &track->execs) {
		AUTO_FREE char *command = program_command_line(*program);

		json__begin_object(json, NULL);
		json__string(json, "type", "exec");
		json__string(json, "exe", or_unknown((*program)->exe));
		json__string(json, "command", command);
		json__end_object(json);
	}
	json__end_array(json);
	json__end_object(json);
}

static void add_track(struct firefox *file, const struct track *track)
{
	const struct profile_context *context = context_of(file, track);
	const struct profile_thread *thread = &file->profile->threads.items[context->thread];
	const struct profile_process *process = &file->profile->processes.items[thread->process];
	struct json *json = &file->json;

	json__begin_object(json, NULL);
	json__string(json, "name", or_unknown(context->comm));
	json__string(json, "processName", program_title(file->profile, track->context));
	json__string(json, "processType", "default");
	json__bool(json, "isMainThread", track->is_main);
	json__bool(json, "showMarkersInTimeline", track->execs.count);
	add_id(json, "pid", context->pid, track->pid_repeat);
	add_id(json, "tid", context->tid, track->tid_repeat);
	add_life(file, "processStartupTime", process->start, "processShutdownTime", process->end);
	add_life(file, "registerTime", thread->start, "unregisterTime", thread->end);
	json__counts(json, "pausedRanges", NULL, 0);
	add_samples(file, track);
	add_markers(file, track);
	json__end_object(json);
}

/* The viewer can leave fields of these two formats out of an upload. */
static const char marker_schema[] =
	"\"markerSchema\": [{\"name\": \"exec\", "
	"\"display\": [\"marker-chart\", \"marker-table\", \"timeline-overview\"], "
	"\"chartLabel\": \"{marker.data.exe}\", \"tableLabel\": \"{marker.data.exe}\", \"fields\": ["
	"{\"key\": \"exe\", \"label\": \"Program\", \"format\": \"file-path\"}, "
	"{\"key\": \"command\", \"label\": \"Command\", \"format\": \"sanitized-string\"}]}]";

static void add_first_tracks(struct firefox *file, const char *key, size_t most)
{
	json__begin_array(&file->json, key);
	for (size_t i = 0; i < MIN(most, file->tracks.count); i++)
		json__count(&file->json, NULL, i);
	json__end_array(&file->json);
}

static void add_meta(struct firefox *file)
{
	const struct profile_recording *recording = &file->profile->recording;
	AUTO_FREE char *title =
		string_format("%s of %s", measure__title(&file->query->measure), recording->target);
	AUTO_FREE char *system = string_format("Linux %s", recording->kernel);
	struct json *json = &file->json;

	json__begin_object(json, "meta");
	json__count(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json__count(json, "version", GECKO_VERSION);
	json__string(json, "product", title);
	json__string(json, "importedFrom", "bpfthr " BPFTHR_VERSION);
	json__string(json, "oscpu", system);
	json__string(json, "abi", recording->architecture);
	json__count(json, "logicalCPUs", recording->cpu_count);
	json__real(json, "interval", milliseconds(query__period_ns(file->query)));
	json__real(json, "startTime", milliseconds(file->profile->start_unix_ns));
	add_time(file, "profilingStartTime", file->query->start);
	add_time(file, "profilingEndTime", file->query->end);
	add_first_tracks(file, "initialVisibleThreads", MOST_VISIBLE_TRACKS);
	add_first_tracks(file, "initialSelectedThreads", 1);
	firefox_add_categories(json);
	json__splice(json, marker_schema);
	json__splice(json,
		     "\"processType\": 0, \"stackwalk\": 1, \"symbolicated\": true, "
		     "\"symbolicationNotSupported\": true, \"usesOnlyOneStackType\": true, "
		     "\"sourceCodeIsNotOnSearchfox\": true, \"keepProfileThreadOrder\": true, "
		     "\"sampleUnits\": {\"time\": \"ms\", \"eventDelay\": \"ms\", "
		     "\"threadCPUDelta\": \"ns\"}");
	json__end_object(json);
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct track *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->context, b->context);
}

int export_firefox(struct query *query, FILE *out)
{
	AUTO(firefox__free)
	struct firefox file = { .query = query,
				.profile = query->profile,
				.tables = firefox_tables__new(query) };
	struct json *json = &file.json;
	const int error = query__visit_by_time(query, add_sample, &file);

	if (error)
		return error;
	place_execs(&file);
	tell_apart(&file);
	vector_sort(&file.tracks, compare_heaviest_first);
	json__begin_object(json, NULL);
	add_meta(&file);
	json__counts(json, "libs", NULL, 0);
	json__begin_array(json, "threads");
	vector_for_each(track, &file.tracks) {
		add_track(&file, track);
		stream_drain(out, &json->text);
	}
	json__end_array(json);
	firefox_tables__add_shared(file.tables, json);
	json__end_object(json);
	json__print_line(json, out);
	return 0;
}
