#include "daemon/render.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/units.h"

#define TIME_LIMIT (60 * SECOND)
#define WATCH_INTERVAL (10 * MILLISECOND)
#define ERROR_PREFIX "bpfthr: error: "

enum {
	NICENESS = 10,
	USAGE_STATUS = 2, /* The command line's EXIT_USAGE; nothing here may include that. */
	LONGEST_COMPLAINT = 4 * KIB,
};

struct exporter {
	pid_t pid;
	int output, messages;
};

static void exporter__free(struct exporter *child)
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
	vector_push(&variables, "DEBUGINFOD_URLS=");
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

/*
 * Both settings are the thread's own, and its child inherits them, which posix_spawn has no other
 * way to arrange. The second keeps exec from giving root its capabilities back. What is kept lets
 * the child start and read the folder when those belong to the user who ran sudo. Like
 * posix_spawn, it gives a positive errno.
 */
static int drop_capabilities(void)
{
	const uint32_t kept = CAP_TO_MASK(CAP_DAC_READ_SEARCH) | CAP_TO_MASK(CAP_DAC_OVERRIDE);
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct had[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, had) != 0)
		return errno;
	const struct __user_cap_data_struct left[_LINUX_CAPABILITY_U32S_3] = { {
		.effective = had->effective & kept,
		.permitted = had->permitted & kept,
		.inheritable = had->inheritable & kept,
	} };

	if (syscall(SYS_capset, &header, left) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return errno;
	return 0;
}

static int exporter__start(struct exporter *child, const struct render_job *job)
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
		drop_capabilities()
		?: posix_spawn_file_actions_adddup2(&actions, child->output, STDOUT_FILENO)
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

static uint64_t exporter__output_bytes(const struct exporter *child)
{
	struct stat output = { 0 };

	fstat(child->output, &output);
	return output.st_size;
}

/* Gives its status as from wait(), or why it was killed: -ENOMEM, -ETIME or -ECANCELED. */
static int exporter__watch(const struct exporter *child, const struct render_job *job,
			   struct shared_status *shared)
{
	const uint64_t deadline = clock_now() + TIME_LIMIT;
	int status = -ECHILD, error = 0;

	while (waitpid(child->pid, &status, error ? 0 : WNOHANG) == 0) {
		if (resident_bytes_of(child->pid) + exporter__output_bytes(child) >
		    job->memory_bytes)
			error = -ENOMEM;
		else if (clock_now() > deadline)
			error = -ETIME;
		else if (has_hung_up(job->client) ||
			 !shared_status__sleep_until(shared, clock_now() + WATCH_INTERVAL))
			error = -ECANCELED;
		if (error)
			kill(child->pid, SIGKILL);
	}
	/* It may have ended between two looks. */
	if (!error && exporter__output_bytes(child) > job->memory_bytes)
		return -ENOMEM;
	return error ?: status;
}

/* The last line that it wrote, which the caller frees. */
static char *exporter__complaint(const struct exporter *child)
{
	const off_t end = lseek(child->messages, 0, SEEK_END);
	const size_t size = MIN(MAX(end - 1, 0), LONGEST_COMPLAINT);
	AUTO_FREE char *text = memory_new(size + 1, 1);

	file_read_at(child->messages, end - 1 - size, text, size);
	const char *line_break = strrchr(text, '\n');
	const char *line = line_break ? line_break + 1 : text;
	const bool has_prefix = strncmp(line, ERROR_PREFIX, strlen(ERROR_PREFIX)) == 0;

	return string_copy(has_prefix ? line + strlen(ERROR_PREFIX) : line);
}

/* The exit status is 1 for these as for a real failure, so only the words tell. */
static bool says_nothing_matched(const char *complaint)
{
	static const char *const phrases[] = {
		"holds no profile",	"has nothing from that period",
		"has only CPU samples", "no sample passes",
		"leaves no sample",	"none passes them all",
		"has no event",		"has no CPU time",
	};

	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if (strstr(complaint, phrases[i]))
			return true;
	return false;
}

static struct reply refusal(const struct exporter *child, int exit_status)
{
	AUTO_FREE char *complaint = exporter__complaint(child);

	if (exit_status == USAGE_STATUS)
		return reply__text(MHD_HTTP_BAD_REQUEST, "%s", complaint);
	return reply__text(says_nothing_matched(complaint) ? MHD_HTTP_NOT_FOUND
							   : MHD_HTTP_INTERNAL_SERVER_ERROR,
			   "%s", complaint);
}

struct reply render(const struct render_job *job, struct shared_status *shared)
{
	AUTO(exporter__free)
	struct exporter child = { .output = memfd_create("profile", MFD_CLOEXEC),
				  .messages = memfd_create("messages", MFD_CLOEXEC) };
	const int error = has_hung_up(job->client) ? -ECANCELED : exporter__start(&child, job);
	const int status = error ?: exporter__watch(&child, job, shared);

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
		return refusal(&child, WEXITSTATUS(status));
	return (struct reply){ .status = MHD_HTTP_OK,
			       .content_type = job->content_type,
			       .body_fd = take_fd(&child.output) };
}
