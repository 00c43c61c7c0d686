#include "capture/files/roots.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"

#define ROOT_LIFE (300 * MILLISECOND)

static bool open_root(const char *path, struct recent_root *found)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx status;

	if (fd < 0 ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return false;
	*found = (struct recent_root){ .root = file_root__new(take_fd(&fd)),
				       .mount_id = status.stx_mnt_id,
				       .inode = status.stx_ino };
	return true;
}

struct file_root *roots__own(struct roots *roots)
{
	if (!roots->own.root)
		open_root("/", &roots->own);
	return roots->own.root;
}

static bool is_same(const struct recent_root *one, const struct recent_root *other)
{
	return one->root && one->mount_id == other->mount_id && one->inode == other->inode;
}

static struct file_root *root_of_task(struct roots *roots, int32_t pid, int32_t tid,
				      uint32_t mount_namespace)
{
	struct recent_root found;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/root", pid, tid);
	if (pid <= 0 || tid <= 0 || !open_root(path, &found))
		return NULL;
	if (roots__own(roots) && is_same(&roots->own, &found)) {
		file_root__put(found.root);
		return roots->own.root;
	}
	found.used_at = clock_now();
	found.mount_namespace = mount_namespace;
	vector_for_each(known, &roots->recent)
		if (is_same(known, &found)) {
			file_root__put(found.root);
			known->used_at = found.used_at;
			return known->root;
		}
	vector_push(&roots->recent, found);
	return found.root;
}

struct file_root *roots__of(struct roots *roots, const struct process *process, int32_t tid)
{
	const uint32_t namespace = process->mount_namespace;
	struct file_root *root =
		process->end ? NULL : root_of_task(roots, process->pid, tid, namespace);

	for (const struct thread *thread = process->threads; !root && thread;
	     thread = thread->next_sibling)
		if (!thread->end && thread->tid != tid)
			root = root_of_task(roots, process->pid, thread->tid, namespace);
	for (size_t i = roots->recent.count; !root && namespace && i--;)
		if (roots->recent.items[i].mount_namespace == namespace)
			root = roots->recent.items[i].root;
	return root ?: root_of_task(roots, process->parent_pid, process->parent_pid, 0)
		?: roots__own(roots);
}

void roots__expire(struct roots *roots, uint64_t now)
{
	size_t kept = 0;

	vector_for_each(known, &roots->recent) {
		if (known->used_at + ROOT_LIFE > now)
			roots->recent.items[kept++] = *known;
		else
			file_root__put(known->root);
	}
	roots->recent.count = kept;
}

void roots__free(struct roots *roots)
{
	roots__expire(roots, END_OF_TIME);
	vector_free(&roots->recent);
	file_root__put(roots->own.root);
}
