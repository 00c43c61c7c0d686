#include "capture/files/binary_pool.h"

#include <errno.h>
#include <fcntl.h>

#include "base/vector.h"

struct shared_binary {
	struct binary *binary;
	VECTOR(int) fds; /* Of its files; it reads a duplicate of the first. */
};

static int duplicate(int fd)
{
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return copy < 0 ? -errno : copy;
}

static void read_from(struct shared_binary *shared, int *fd)
{
	const int copy = duplicate(*fd), first = shared->fds.items[0];

	if (copy < 0)
		return;
	binary__switch_file(shared->binary, copy);
	shared->fds.items[0] = *fd;
	*fd = first;
}

int binary_pool__join(struct binary_pool *pool, int fd, struct binary **result)
{
	const int copy = duplicate(fd);
	struct binary *binary = NULL;
	const int error = copy < 0 ? copy : binary__open(copy, &binary);

	if (error)
		return error;
	const struct binary_identity key = binary__identity(binary);
	struct shared_binary *shared =
		table__get_pointer(&pool->shared, key.words[0], key.words[1]);

	if (shared) {
		binary__put(binary);
	} else {
		shared = NEW(struct shared_binary);
		shared->binary = binary;
		table__put_pointer(&pool->shared, key.words[0], key.words[1], shared);
	}
	vector_push(&shared->fds, fd);
	if (shared->fds.count > 1 && !binary__is_intact(shared->binary))
		read_from(shared, vector_last(&shared->fds));
	*result = shared->binary;
	return 0;
}

/* Whether the file still has the contents that it joined with. */
static bool still_holds(int fd, struct binary_identity key)
{
	const int copy = duplicate(fd);
	struct binary *binary = NULL;

	if (copy < 0 || binary__open(copy, &binary) < 0)
		return false;
	const struct binary_identity now = binary__identity(binary);

	binary__put(binary);
	return memcmp(&now, &key, sizeof(key)) == 0;
}

void binary_pool__leave(struct binary_pool *pool, int fd, struct binary *binary)
{
	const struct binary_identity key = binary__identity(binary);
	struct shared_binary *shared =
		table__get_pointer(&pool->shared, key.words[0], key.words[1]);

	for (size_t i = 1; shared->fds.items[0] == fd && i < shared->fds.count; i++)
		if (still_holds(shared->fds.items[i], key))
			read_from(shared, &shared->fds.items[i]);
	vector_for_each(member, &shared->fds)
		if (*member == fd)
			*member = shared->fds.items[--shared->fds.count];
	if (shared->fds.count)
		return;
	table__remove(&pool->shared, key.words[0], key.words[1]);
	binary__put(binary);
	vector_free(&shared->fds);
	free(shared);
}
