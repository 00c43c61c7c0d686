#include "capture/events/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define TRACEFS "/sys/kernel/tracing"

/* Containers and small systems do not mount it. A mount that is attached nowhere changes nothing.
 */
int tracefs_open(bool for_writing)
{
	if (access(TRACEFS "/available_events", for_writing ? W_OK : R_OK) == 0)
		return open(TRACEFS, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	const int fd =
		context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0
			? -1
			: fsmount(context, FSMOUNT_CLOEXEC, for_writing ? 0 : MOUNT_ATTR_RDONLY);

	if (fd >= 0)
		return fd;
	if (errno == ENODEV)
		return log_error(
			-ENODEV,
			"this kernel has no tracepoints to sample. They need CONFIG_FTRACE.");
	return log_error(-EACCES, "cannot read the tracepoints in " TRACEFS ": %m. Run with sudo.");
}

/* These fire while the lock that they tell of is held, which may be that of our own ring. */
static bool could_deadlock(const char *name)
{
	return text_starts_with(name, "lock:") && strcmp(name, "lock:contention_begin") != 0;
}

int tracepoints_find(struct event *event)
{
	const char *name = event->name, *colon = strchr(name, ':');
	AUTO(buffer__free) struct buffer id = { 0 };

	if (!colon || strpbrk(name, "/."))
		return -ENOENT;
	AUTO_CLOSE int tracefs = tracefs_open(false);
	AUTO_FREE char *path =
		string_format("events/%.*s/%s/id", (int)(colon - name), name, colon + 1);

	if (tracefs < 0)
		return tracefs;
	const int error = file_read_path(tracefs, path, KIB, &id);

	if (error == -ENOENT || error == -ENOTDIR || error == -ENAMETOOLONG)
		return -ENOENT;
	if (error)
		return log_error(error, "cannot read the tracepoint %s: %s. Run with sudo.", name,
				 strerror(-error));
	if (could_deadlock(name))
		return log_error(
			-EINVAL,
			"sampling %s could deadlock the kernel, since it fires while a lock is held. Use lock:contention_begin.",
			name);
	event->source = SOURCE_TRACEPOINT;
	event->type = PERF_TYPE_TRACEPOINT;
	event->config = strtoull(buffer__string(&id), NULL, 10);
	return 0;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int tracepoints_visit(void (*visit)(const char *name, void *closure), void *closure)
{
	AUTO_CLOSE int tracefs = tracefs_open(false);
	AUTO(buffer__free) struct buffer listing = { 0 };
	VECTOR(const char *) names = { 0 };

	if (tracefs < 0)
		return tracefs;
	const int error = file_read_path(tracefs, "available_events", 16 * MIB, &listing);

	if (error)
		return log_error(error, "cannot list the tracepoints: %s. Run with sudo.",
				 strerror(-error));
	for (char *rest = buffer__string(&listing), *name; (name = strsep(&rest, "\n"));)
		if (*name && !could_deadlock(name))
			vector_push(&names, name);
	vector_sort(&names, by_name);
	vector_for_each(name, &names)
		visit(*name, closure);
	vector_free(&names);
	return 0;
}
