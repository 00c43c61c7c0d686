#include "capture/files/proc_reading.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/files/maps_line.h"
#include "model/moved_text.h"

#define LONGEST_MAPS (256 * MIB)
enum {
	MAX_THREADS_TRIED = 8
};

/* Returns whether a file is among them, which is not so in the middle of an exec. */
static bool add_mappings(struct proc_reading *reading, char *maps, const struct program *program,
			 int32_t tid, struct file_cache *files)
{
	struct mapping exe = { 0 }; /* Its first, since all of its text may have been moved. */
	bool has_file = false, is_code;

	for (char *line; (line = strsep(&maps, "\n")) && maps;) {
		struct mapping_report report = { .pid = program->process->pid, .tid = tid };
		const struct file_request request = { &report,
						      maps_line_parse(line, &report, &is_code), 0 };

		if (!request.path ||
		    (!is_code && (exe.file || strcmp(request.path, reading->exe) != 0)))
			continue;
		const struct mapping mapping = { .start = report.start,
						 .end = report.end,
						 .offset = report.offset,
						 .file = file_cache__get(files, program,
									 &request) };

		has_file |= is_code && report.inode;
		if (is_code)
			vector_push(&reading->mappings, mapping);
		else
			exe = mapping;
	}
	moved_text__find(reading->mappings.items, reading->mappings.count, exe.file ? &exe : NULL);
	mapping__put(&exe);
	return has_file;
}

static void read_arguments(int directory, const char *path, struct buffer *arguments)
{
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	const ssize_t size =
		fd < 0 ? 0 : read(fd, buffer__room(arguments, MAX_EVENT_TEXT), MAX_EVENT_TEXT);

	arguments->size = MAX(size, 0);
}

static bool read_through(struct proc_reading *reading, const struct program *program, int32_t tid,
			 struct file_cache *files, bool with_arguments)
{
	AUTO(buffer__free) struct buffer maps = { 0 };
	char path[PATH_MAX];

	/* By way of the process, so that a tid that has been reused does not open. */
	snprintf(path, sizeof(path), "/proc/%d/task/%d", program->process->pid, tid);
	AUTO_CLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* Before the maps: if these are of a later program, the maps show that too. */
	const ssize_t length =
		directory < 0 ? -1 : readlinkat(directory, "exe", path, sizeof(path));

	if (length <= 0)
		return false;
	reading->exe = string_copy_n(path, length);
	if (with_arguments)
		read_arguments(directory, "cmdline", &reading->arguments);
	AUTO_CLOSE int fd = openat(directory, "maps", O_RDONLY | O_CLOEXEC);

	return fd >= 0 && file_read_all(fd, LONGEST_MAPS, &maps) == 0 &&
	       add_mappings(reading, buffer__string(&maps), program, tid, files);
}

bool proc_reading__take(struct proc_reading *reading, const struct program *program,
			struct file_cache *files, bool with_arguments)
{
	const uint64_t read_at = clock_now();
	int tries = 0;

	/* A leader that has exited shows nothing. */
	for (const struct thread *thread = program->process->threads;
	     thread && tries < MAX_THREADS_TRIED; thread = thread->next_sibling) {
		if (thread->end)
			continue;
		if (read_through(reading, program, thread->tid, files, with_arguments)) {
			reading->snapshot = (struct process_snapshot){
				.read_at = read_at,
				.exe = reading->exe,
				.arguments = (const char *)reading->arguments.bytes,
				.arguments_size = reading->arguments.size,
				.mappings = reading->mappings.items,
				.mapping_count = reading->mappings.count,
			};
			return true;
		}
		proc_reading__free(reading);
		tries++;
	}
	return false;
}

void proc_reading__take_arguments(struct proc_reading *reading, const struct program *program)
{
	AUTO_FREE char *path = string_format("/proc/%d/cmdline", program->process->pid);

	read_arguments(AT_FDCWD, path, &reading->arguments);
}

void proc_reading__free(struct proc_reading *reading)
{
	vector_for_each(mapping, &reading->mappings)
		mapping__put(mapping);
	vector_free(&reading->mappings);
	buffer__free(&reading->arguments);
	free(TAKE(reading->exe));
}
