#include "daemon/render.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/units.h"

#define TIME_LIMIT (60 * SECOND)
#define WATCH_INTERVAL (10 * MILLISECOND)

enum {
	NICENESS = 10,
	USAGE_STATUS = 2,
	LONGEST_COMPLAINT = 4 * KIB,
};

struct child {
	pid_t pid;
	int output, messages;
};

static void child__free(struct child *child)
{
	cleanup_close(&child->output);
	cleanup_close(&child->messages);
}

/* The daemon's, but that a client cannot make it download debug files. */
static char **environment_for_child(void)
{
	VECTOR(char *) variables = { 0 };

	for (char **variable = environ; *variable; variable++)
		if (strncmp(*variable, "DEBUGINFOD_", strlen("DEBUGINFOD_")) != 0)
			vector_push(&variables, *variable);
	vector_push(&variables, NULL);
	return variables.items;
}

static const char **command_for(const struct render_job *job)
{
	const char *const start[] = { "bpfthr", "export",    "-f", job->format,
				      "-i",	job->folder, "-o", "-" };
	VECTOR(const char *) words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(start); i++)
		vector_push(&words, start[i]);
	vector_for_each(option, &job->request->options)
		vector_push(&words, *option);
	vector_push(&words, NULL);
	return words.items;
}

static int child__start(struct child *child, const struct render_job *job)
{
	AUTO_FREE const char **command = command_for(job);
	AUTO_FREE char **environment = environment_for_child();
	AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes))
		memory_exhausted();
	if (child->output < 0 || child->messages < 0)
		return -EMFILE;
	const int error =
		posix_spawn_file_actions_adddup2(&actions, child->output, STDOUT_FILENO)
		?: posix_spawn_file_actions_adddup2(&actions, child->messages, STDERR_FILENO)
		?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)
		?: posix_spawnattr_setsigmask(&attributes, &none)
		?: posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK)
		?: posix_spawn(&child->pid, "/proc/self/exe", &actions, &attributes,
			       (char *const *)command, environment);

	if (error)
		return -error;
	/* The CPU limit ends it even if the daemon is killed meanwhile. */
	prlimit(child->pid, RLIMIT_CPU,
		&(struct rlimit){ TIME_LIMIT / SECOND, TIME_LIMIT / SECOND }, NULL);
	setpriority(PRIO_PROCESS, child->pid, NICENESS);
	return 0;
}

static uint64_t child__memory(const struct child *child)
{
	struct stat output = { 0 };

	fstat(child->output, &output);
	return resident_bytes_of(child->pid) + output.st_size;
}

/* Gives its status as from wait(), or why it was killed: -ENOMEM, -ETIME or -ECANCELED. */
static int child__watch(const struct child *child, uint64_t memory_bytes, struct bulletin *bulletin)
{
	const uint64_t deadline = clock_now() + TIME_LIMIT;
	int status = -ECHILD, error = 0;

	while (waitpid(child->pid, &status, error ? 0 : WNOHANG) == 0) {
		if (child__memory(child) > memory_bytes)
			error = -ENOMEM;
		else if (clock_now() > deadline)
			error = -ETIME;
		else if (!bulletin__sleep_until(bulletin, clock_now() + WATCH_INTERVAL))
			error = -ECANCELED;
		if (error)
			kill(child->pid, SIGKILL);
	}
	return error ?: status;
}

/* The last line that it wrote. */
static struct reply complaint_of(const struct child *child, unsigned status)
{
	const off_t end = lseek(child->messages, 0, SEEK_END);
	const size_t size = MIN(MAX(end - 1, 0), LONGEST_COMPLAINT);
	AUTO_FREE char *text = memory_new(size + 1, 1);

	file_read_at(child->messages, end - 1 - size, text, size);
	const char *line_break = strrchr(text, '\n');

	return reply__text(status, "%s", line_break ? line_break + 1 : text);
}

struct reply render(const struct render_job *job, struct bulletin *bulletin)
{
	AUTO(child__free)
	struct child child = { .output = memfd_create("profile", MFD_CLOEXEC),
			       .messages = memfd_create("messages", MFD_CLOEXEC) };
	const int status =
		child__start(&child, job) ?: child__watch(&child, job->memory_bytes, bulletin);

	if (status == -ENOMEM || status == -ETIME)
		return reply__text(MHD_HTTP_UNPROCESSABLE_CONTENT,
				   "that needs more than %s. Ask for a shorter period, or run "
				   "`bpfthr export` on the folder.",
				   status == -ETIME ? units_duration(TIME_LIMIT).text
						    : units_size(job->memory_bytes).text);
	if (status < 0 || !WIFEXITED(status))
		return reply__text(MHD_HTTP_SERVICE_UNAVAILABLE, "cannot make the profile: %s.",
				   status < 0 ? strerror(-status) : strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status))
		return complaint_of(&child, WEXITSTATUS(status) == USAGE_STATUS
						    ? MHD_HTTP_BAD_REQUEST
						    : MHD_HTTP_NOT_FOUND);
	return (struct reply){ MHD_HTTP_OK, job->content_type, .body_fd = take_fd(&child.output) };
}
