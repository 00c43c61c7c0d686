#include "base/file_client.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/polling.h"

#define PATIENCE (5 * SECOND)
#define BRIEF_PATIENCE (500 * MILLISECOND)
#define LEAST_PATIENCE (20 * MILLISECOND)
#define TIME_TO_EXIT (200 * MILLISECOND)

enum {
	MOST_CHANNELS = 64,
	WAITING_SHARE = 4, /* One part in so many. */
};

/* The way to the server's thread for one filesystem. */
struct channel {
	bool is_open;
	bool is_held; /* By a thread that waits for the answer. */
	int socket;
	dev_t device;
	uint64_t asked_at; /* 0 unless an answer is owed. */
	uint64_t used_at;
};

static struct {
	pid_t server;
	int control;
	pthread_mutex_t lock;
	pthread_cond_t released;
	struct channel channels[MOST_CHANNELS];
	uint64_t timeouts;
} client = { .lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER };

/* How long a brief thread might wait, as of some time. */
static __thread struct {
	uint64_t ns, time;
	dev_t slow_device; /* One that used it up, and is not asked until it is whole again. */
} allowance;
static __thread uint64_t own_timeouts;

static bool is_readable_by(int fd, uint64_t deadline)
{
	return poll_until(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, deadline);
}

static void channel__close(struct channel *channel)
{
	if (channel->is_open)
		close(channel->socket);
	*channel = (struct channel){ 0 };
}

/* So that it has let go of its files, and is no orphan, when this process is seen to end. */
static void stop(void)
{
	AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, client.server, 0);

	close(client.control);
	if (is_readable_by(process, clock_now() + TIME_TO_EXIT))
		waitpid(client.server, NULL, WNOHANG);
}

int file_client__start(void)
{
	int ends[2] = { -1, -1 };
	const pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -1 : fork();

	if (pid == 0)
		file_server__run(ends[1]);
	const int error =
		pid < 0 ? log_error(-errno, "cannot start a process: %m. Check `ulimit -a`.") : 0;

	cleanup_close(&ends[1]);
	if (error) {
		cleanup_close(&ends[0]);
		return error;
	}
	client.server = pid;
	client.control = ends[0];
	atexit(stop);
	return 0;
}

bool file_client__is_started(void)
{
	return client.server;
}

void file_client__be_brief(void)
{
	allowance.ns = BRIEF_PATIENCE;
	allowance.time = clock_now();
}

static uint64_t patience_at(uint64_t now)
{
	if (!allowance.time)
		return PATIENCE;
	allowance.ns = MIN(allowance.ns + (now - allowance.time) / WAITING_SHARE, BRIEF_PATIENCE);
	allowance.time = now;
	return MAX(allowance.ns, LEAST_PATIENCE);
}

static int channel__open(struct channel *channel, dev_t device)
{
	int ends[2];
	char nothing = 0;

	channel__close(channel);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	*channel = (struct channel){ .is_open = true, .socket = ends[0], .device = device };
	const int error = file_message__send(
		&(struct file_message){ .head = &nothing, .head_size = 1, .fd = ends[1] },
		client.control);

	close(ends[1]);
	return error;
}

/* The device's own, or else the one that can best be spared. With the lock. */
static struct channel *choose_channel(dev_t device)
{
	struct channel *spare = NULL;

	for (struct channel *one = client.channels; one < client.channels + MOST_CHANNELS; one++) {
		if (one->is_open && one->device == device)
			return one;
		if (!one->is_held && (!spare || one->used_at < spare->used_at))
			spare = one;
	}
	return spare;
}

/* Time that an earlier call has waited already need not be waited again. */
static uint64_t deadline_of(const struct channel *channel, uint64_t start, uint64_t patience)
{
	return MIN(channel->asked_at ?: start, start) + patience;
}

/* These three have the lock, and let go of it to wait. */
static struct channel *hold_channel(dev_t device, uint64_t start, uint64_t patience)
{
	struct channel *channel;

	while ((channel = choose_channel(device)) && channel->is_held) {
		const uint64_t deadline = deadline_of(channel, start, patience);
		const struct timespec until = timespec_of(deadline);

		if (clock_now() >= deadline)
			return NULL;
		pthread_cond_clockwait(&client.released, &client.lock, CLOCK_MONOTONIC, &until);
	}
	return channel;
}

static int64_t take_answer(struct channel *channel, uint64_t deadline, struct file_message *answer)
{
	int64_t result = 0;

	channel->is_held = true;
	pthread_mutex_unlock(&client.lock);
	answer->head = &result;
	answer->head_size = sizeof(result);
	answer->fd = -1;
	const int error = is_readable_by(channel->socket, deadline)
				  ? file_message__receive(answer, channel->socket)
				  : -ETIMEDOUT;

	answer->head = NULL;
	pthread_mutex_lock(&client.lock);
	channel->is_held = false;
	pthread_cond_broadcast(&client.released);
	if (error != -ETIMEDOUT)
		channel->asked_at = 0;
	return error ?: result;
}

static int64_t exchange(struct channel *channel, uint64_t start, uint64_t patience,
			const struct file_message *request, struct file_message *answer)
{
	if (channel->asked_at) {
		struct file_message late = { 0 };

		take_answer(channel, deadline_of(channel, start, patience), &late);
		cleanup_close(&late.fd);
		if (channel->asked_at)
			return -ETIMEDOUT;
	}
	const int error = file_message__send(request, channel->socket);

	if (error) {
		channel__close(channel);
		return error;
	}
	channel->asked_at = clock_now();
	return take_answer(channel, start + patience, answer);
}

int64_t file_client__call(dev_t device, const struct file_call *call, int fd, void *bytes)
{
	if (!client.server)
		return file_call__make(call, fd, bytes);
	const uint64_t start = clock_now(), patience = patience_at(start);

	/* Asking with little patience would only fail, and keep the allowance from growing. */
	if (patience == BRIEF_PATIENCE)
		allowance.slow_device = 0;
	const bool is_resting = allowance.slow_device && allowance.slow_device == device;
	const struct file_message request = { .head = (void *)call,
					      .head_size = offsetof(struct file_call, path) +
							   strlen(call->path) + 1,
					      .fd = fd };
	struct file_message answer = { .bytes = bytes, .size = call->size, .fd = -1 };

	pthread_mutex_lock(&client.lock);
	struct channel *channel = is_resting ? NULL : hold_channel(device, start, patience);
	int64_t result = channel ? 0 : -ETIMEDOUT;

	if (channel && (!channel->is_open || channel->device != device))
		result = channel__open(channel, device);
	if (!result) {
		channel->used_at = start;
		result = exchange(channel, start, patience, &request, &answer);
	}
	client.timeouts += result == -ETIMEDOUT;
	pthread_mutex_unlock(&client.lock);
	own_timeouts += result == -ETIMEDOUT;
	if (result == -ETIMEDOUT && channel && allowance.time)
		allowance.slow_device = device;
	allowance.ns -= MIN(clock_now() - start, allowance.ns);
	return answer.fd >= 0 ? answer.fd : result;
}

uint64_t file_client__timeouts(void)
{
	pthread_mutex_lock(&client.lock);
	const uint64_t timeouts = client.timeouts;

	pthread_mutex_unlock(&client.lock);
	return timeouts;
}

uint64_t file_client__own_timeouts(void)
{
	return own_timeouts;
}
