#include "session/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/polling.h"
#include "naming/system_servers.h"

enum {
	STATUS_NOT_EXECUTABLE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128
};

static _Noreturn void run(int channel, char *const *command, const struct invoker *user,
			  const sigset_t *mask)
{
	int error = user ? -invoker__become(user) : 0;
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(STATUS_NOT_FOUND);
	if (!error) {
		system_servers_disown();
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(command[0], command);
		error = errno;
	}
	send(channel, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(STATUS_NOT_FOUND);
}

int child__fork(struct child *child, char *const *command, const struct invoker *user,
		const sigset_t *mask)
{
	int ends[2] = { -1, -1 };
	const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();

	if (pid == 0) {
		close(ends[0]);
		run(ends[1], command, user, mask);
	}
	const int error =
		pid < 0 ? log_error(-errno, "cannot start a process: %m. Check `ulimit -a`.") : 0;

	cleanup_close(&ends[1]);
	if (error)
		cleanup_close(&ends[0]);
	else
		*child = (struct child){ .pid = pid, .name = command[0], .channel = ends[0] };
	return error;
}

int child__release(struct child *child, int wake_fd, uint64_t deadline)
{
	AUTO_CLOSE int channel = take_fd(&child->channel);
	struct pollfd ends[] = { { .fd = channel, .events = POLLIN },
				 { .fd = wake_fd, .events = POLLIN } };
	int error = 0;

	send(channel, "", 1, MSG_NOSIGNAL);
	poll_until(ends, ARRAY_SIZE(ends), deadline);
	/* A successful exec closes the other end. */
	if (recv(channel, &error, sizeof(error), MSG_DONTWAIT) != sizeof(error))
		return 0;
	waitpid(child->pid, NULL, 0);
	child->pid = 0;
	log_failure("cannot run %s: %s. %s", child->name, strerror(error),
		    error == ENOENT
			    ? "Check its name, or give its whole path: sudo has a PATH of its own."
			    : "Check that it is a program which this user may execute.");
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

bool child__reap(struct child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->pid = 0;
		child->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						    : WEXITSTATUS(status);
	}
	return !child->pid;
}

void child__abandon(struct child *child)
{
	if (!child->pid || child->channel < 0)
		return;
	close(take_fd(&child->channel));
	waitpid(child->pid, NULL, 0);
	child->pid = 0;
}
