#include <fcntl.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "history.h"

static pthread_barrier_t ready;
static pthread_t leader;

static bool leader_is_zombie(void)
{
	char status[512] = "";
	const int fd = open("/proc/self/stat", O_RDONLY);

	CHECK(read(fd, status, sizeof(status) - 1) > 0 && close(fd) == 0);
	return strstr(status, ") Z ");
}

static OWN_FRAME void *survivor(void *attach)
{
	WITNESS();
	join_thread(leader);
	while (!leader_is_zombie())
		usleep(1000);
	if (atoi(attach))
		witness_await_recorder(getpid());
	work(50);
	visit_plugin(0, 50);
	become(other_twin(), "busy", 50);
}

/* With 1, it waits for the recorder once the leader has gone; with 0, before. */
HISTORY(leader_exits)
{
	if (!atoi(argument))
		witness_await_recorder(getpid());
	leader = pthread_self();
	start_thread_in(survivor, argument);
	pthread_exit(NULL);
}

/* The children's last work is to free their memory. */
HISTORY(slow_exits)
{
	for (int i = 0; i < 3; i++) {
		const pid_t child = fork();

		if (child == 0) {
			CHECK(prctl(PR_SET_NAME, "leaver") == 0);
			CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
			CHECK(mmap(NULL, 256 << 20, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
				   0) != MAP_FAILED);
			work(1);
			_exit(0);
		}
		reap(child);
	}
}

static const char *const odd_names[] = {
	"plain", "a b;c\nd\t\"e\\", "\xff\xfe caf\xc3\xa9", "\033[2J) R 1 (", "fifteen-letters",
};

enum {
	ODD_NAME_COUNT = sizeof(odd_names) / sizeof(*odd_names)
};

static OWN_FRAME void *renamed(void *unused)
{
	WITNESS();
	for (int i = 0; i < ODD_NAME_COUNT; i++) {
		pthread_barrier_wait(&ready);
		work(15);
		pthread_barrier_wait(&ready);
	}
	return unused;
}

HISTORY(rename_self_and_other)
{
	WITNESS();
	pthread_barrier_init(&ready, NULL, 2);
	const pthread_t other = start_thread_in(renamed, NULL);

	for (int i = 0; i < ODD_NAME_COUNT; i++) {
		CHECK(pthread_setname_np(other, odd_names[i]) == 0);
		CHECK(prctl(PR_SET_NAME, odd_names[ODD_NAME_COUNT - 1 - i]) == 0);
		pthread_barrier_wait(&ready);
		work(15);
		pthread_barrier_wait(&ready);
	}
	join_thread(other);
}

static OWN_FRAME void *crowd_member(void *unused)
{
	WITNESS();
	pthread_barrier_wait(&ready);
	work(0.05);
	return unused;
}

/* All are alive at once. Half of them are there before the recorder. */
HISTORY(crowd)
{
	const int count = atoi(argument);
	pthread_t *threads = calloc(count, sizeof(*threads));

	pthread_barrier_init(&ready, NULL, count);
	for (int i = 0; i < count; i++) {
		if (i == count / 2)
			witness_await_recorder(getpid());
		threads[i] = start_thread_in(crowd_member, NULL);
	}
	for (int i = 0; i < count; i++)
		join_thread(threads[i]);
	free(threads);
}

static void *map_ring(int ring, size_t size, off_t part)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* The kernel's workers do the reading. They announce themselves with no fork event. */
HISTORY(io_workers)
{
	static char noise[8 << 20];
	struct io_uring_params parameters = { 0 };
	const int ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);

	CHECK(ring >= 0);
	char *queues = map_ring(ring, parameters.sq_off.array + sizeof(int), IORING_OFF_SQ_RING);
	struct io_uring_sqe *request = map_ring(ring, sizeof(*request), IORING_OFF_SQES);

	*request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
					  .flags = IOSQE_ASYNC,
					  .fd = open("/dev/urandom", O_RDONLY),
					  .addr = (uintptr_t)noise,
					  .len = sizeof(noise) };
	for (int i = 0; i < 5; i++) {
		__atomic_add_fetch((int *)(queues + parameters.sq_off.tail), 1, __ATOMIC_RELEASE);
		CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) ==
		      1);
		__atomic_add_fetch((int *)(queues + parameters.cq_off.head), 1, __ATOMIC_RELEASE);
	}
	work(1);
}
