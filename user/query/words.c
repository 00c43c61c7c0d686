#include "query/words.h"

#include <stdio.h>

#include "base/clock.h"

const char *activity_key(unsigned activity)
{
	static const char *const keys[ACTIVITY_COUNT] = {
		[WAIT_RUNNABLE] = "runnable",	[WAIT_LOCK] = "lock",
		[WAIT_DISK] = "disk",		[WAIT_IO] = "io",
		[WAIT_SLEEP] = "sleep",		[WAIT_OTHER] = "other",
		[ACTIVITY_RUNNING] = "running",
	};

	return keys[activity];
}

const char *waker_key(enum waker_kind waker)
{
	static const char *const keys[] = { "none", "thread", "interrupt", "timer", "unknown" };

	return keys[waker];
}

static const struct {
	const char *key, *title;
} stack_ends[STACK_END_COUNT] = {
	[STACK_WHOLE] = { "whole", "whole" },
	[STACK_NO_USER] = { "no_user_stack", "no user stack" },
	[STACK_COPY_LIMIT] = { "copy_limit", "copy limit" },
	[STACK_RING_PRESSURE] = { "ring_pressure", "buffer filling" },
	[STACK_MISSING_PAGE] = { "missing_page", "missing page" },
	[STACK_NO_UNWIND_DATA] = { "no_unwind_data", "no unwind data" },
	[STACK_FILE_UNREADABLE] = { "file_unreadable", "file not readable" },
	[STACK_FILE_STALLED] = { "file_not_answering", "filesystem not answering" },
	[STACK_RUNTIME_UNREAD] = { "language_frames_unread", "language frames not read" },
	[STACK_UNMAPPED] = { "unmapped", "unmapped address" },
	[STACK_MAPS_LOST] = { "maps_lost", "mappings lost" },
	[STACK_32_BIT] = { "32_bit", "32-bit, not unwound" },
	[STACK_BAD_FRAME] = { "bad_frame", "bad frame" },
	[STACK_DEPTH_LIMIT] = { "depth_limit", "depth limit" },
	[STACK_OTHER_STACK] = { "other_stack", "on another stack" },
	[STACK_END_UNKNOWN] = { "unknown", "unknown reason" },
};

const char *stack_end_key(enum stack_end end)
{
	return stack_ends[end].key;
}

const char *stack_end_title(enum stack_end end)
{
	return stack_ends[end].title;
}

struct short_text id_text(int32_t id)
{
	struct short_text result = { "?" };

	if (id != UNKNOWN_ID)
		snprintf(result.text, sizeof(result.text), "%d", id);
	return result;
}

struct short_text clock_time_text(uint64_t unix_ns)
{
	const time_t seconds = (time_t)(unix_ns / SECOND);
	struct short_text result = { "" };
	struct tm date;

	if (localtime_r(&seconds, &date) &&
	    !strftime(result.text, sizeof(result.text), "%F %T %Z", &date))
		result.text[0] = 0;
	return result;
}

struct short_text time_of_day_text(uint64_t unix_ns, int decimals)
{
	const time_t seconds = (time_t)(unix_ns / SECOND);
	struct short_text result = { "" };
	struct tm date = { 0 };

	localtime_r(&seconds, &date);
	snprintf(result.text, sizeof(result.text), "%02hhu:%02hhu:%02hhu.%09u",
		 (unsigned char)date.tm_hour, (unsigned char)date.tm_min,
		 (unsigned char)date.tm_sec, (unsigned)(unix_ns % SECOND));
	result.text[strlen("03:12:05") + (decimals ? 1 + decimals : 0)] = 0;
	return result;
}

const char *or_unknown(const char *text)
{
	return *text ? text : "[unknown]";
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

const char *program_title(const struct profile *profile, uint32_t context_id)
{
	const struct profile_context *context = &profile->contexts.items[context_id];
	const char *name = path_base(profile->programs.items[context->program].exe);

	return *name ? name : or_unknown(context->comm);
}

const char *container_title(const struct profile_cgroup *cgroup)
{
	if (!*cgroup->container_id)
		return NULL;
	return *cgroup->container_name ? cgroup->container_name : cgroup->container_id;
}

void container_add_label(const struct profile_cgroup *cgroup, struct buffer *label)
{
	if (!*cgroup->container_id)
		buffer__format(label, "[host]%s%s", *cgroup->unit ? " " : "", cgroup->unit);
	else if (*cgroup->pod && *cgroup->pod_container)
		buffer__format(label, "%s/%s/%s", cgroup->pod_namespace, cgroup->pod,
			       cgroup->pod_container);
	else if (*cgroup->container_name)
		buffer__add_string(label, cgroup->container_name);
	else
		buffer__format(label, "%.12s", cgroup->container_id);
}

char *program_command_line(const struct profile_program *program)
{
	char *line = memory_new(program->arguments_size + 1, 1);

	for (size_t i = 0; i < program->arguments_size; i++) {
		const bool is_last = i + 1 == program->arguments_size;

		line[i] = (char)(program->arguments[i] || is_last ? program->arguments[i] : ' ');
	}
	/* A server that retitles itself pads what is left of its arguments. */
	for (size_t end = strlen(line); end && line[end - 1] == ' '; end--)
		line[end - 1] = 0;
	return line;
}

void program_arguments(const struct profile_program *program, struct buffer *storage,
		       argument_list *arguments)
{
	if (!program->arguments_size)
		return;
	buffer__add(storage, program->arguments, program->arguments_size);
	const char *text = buffer__string(storage);

	for (const char *word = text; word < text + storage->size; word += strlen(word) + 1)
		vector_push(arguments, word);
}

int32_t inner_pid_of(const struct profile *profile, const struct profile_context *context)
{
	const int32_t pid =
		profile->processes.items[profile->threads.items[context->thread].process].inner_pid;

	return pid > 0 ? pid : UNKNOWN_ID;
}
