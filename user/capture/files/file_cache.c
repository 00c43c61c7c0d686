#include "capture/files/file_cache.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/file_client.h"
#include "base/guarded_file.h"
#include "binary/debug_search.h"
#include "capture/files/binary_pool.h"
#include "capture/files/roots.h"
#include "capture/native.h"

/* A program that is run again and again is not read again each time. A container's files go
 * sooner, to free its filesystem. */
#define HOST_FILE_LIFE (10 * SECOND)
#define CONTAINER_FILE_LIFE (300 * MILLISECOND)
#define FIRST_RETRY_PAUSE (50 * MILLISECOND)
#define LONGEST_RETRY_PAUSE (2 * SECOND)
enum {
	MAX_UNMAPPED_FILES = 256
};

struct entry {
	struct cached_file file;
	struct file_cache *cache;
	uint64_t key[2];
	int fd; /* -1 unless it has a binary. */
	struct stat status;
	struct debug_search search;	/* One file of each binary lends it this. */
	uint64_t mapped_at, checked_at; /* It was unchanged from the one to the other. */
	bool was_fresh; /* When it was read, so that a later change may have the same stamps. */
	uint64_t expires_at;	      /* 0 unless it is on the list of unmapped files. */
	struct mapping_report report; /* To try again with, while it is stalled. */
	uint64_t retry_at;
	bool may_hide_runtime; /* It stalled only while that was sought. */
	char path[];
};

struct file_cache {
	struct table entries;		 /* The latest version of each file. */
	VECTOR(struct entry *) unmapped; /* Oldest first. Some may have been mapped again. */
	VECTOR(struct entry *) stalled;	 /* Each with a reference. */
	struct binary_pool binaries;
	struct roots roots;
	struct debug_dirs *debug_dirs;
	struct cached_file anonymous, shared_memory, vdso, foreign_vdso;
	size_t count;
	bool lacked_descriptors;
};

int cached_file__fd(const struct mapped_file *file)
{
	return ((const struct entry *)file)->fd;
}

/* The kernel gives the same image to every process of our own word size. */
static struct binary *own_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct binary *binary = NULL;

	if (image)
		binary__from_memory(image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr),
				    &binary);
	return binary;
}

struct file_cache *file_cache__new(const char *const *debug_dirs)
{
	struct file_cache *cache = NEW(struct file_cache);

	cache->debug_dirs = debug_dirs__new(debug_dirs);
	cache->anonymous.mapped = (struct mapped_file){ .kind = MAPPED_ANONYMOUS, .path = "" };
	cache->shared_memory = cache->anonymous;
	cache->shared_memory.mapped.is_shared_memory = true;
	cache->foreign_vdso.mapped = (struct mapped_file){ .kind = MAPPED_VDSO, .path = "[vdso]" };
	cache->vdso = cache->foreign_vdso;
	cache->vdso.mapped.binary = own_vdso();
	return cache;
}

void file_cache__free(struct file_cache *cache)
{
	if (!cache)
		return;
	vector_for_each(entry, &cache->stalled)
		mapped_file__put(&(*entry)->file.mapped);
	cache->stalled.count = 0;
	file_cache__expire(cache, END_OF_TIME);
	binary__put(cache->vdso.mapped.binary);
	table__free(&cache->entries);
	table__free(&cache->binaries.shared);
	vector_free(&cache->unmapped);
	vector_free(&cache->stalled);
	roots__free(&cache->roots);
	debug_dirs__free(cache->debug_dirs);
	free(cache);
}

/* To any other file with the same contents. */
static void pass_search_on(const struct entry *entry)
{
	struct binary *binary = entry->file.mapped.binary;

	if (!binary || binary__debug_search(binary) != &entry->search)
		return;
	binary__set_debug_search(binary, NULL);
	table_for_each(slot, &entry->cache->entries) {
		const struct entry *other = table_entry__pointer(slot);

		if (other != entry && other->file.mapped.binary == binary)
			binary__set_debug_search(binary, &other->search);
	}
}

static void lend_search(struct entry *entry)
{
	entry->search = (struct debug_search){ entry->cache->debug_dirs, entry->file.origin,
					       entry->path, .is_hurried = true };
	/* An executable is mapped before it is known who runs it. Its owner chose its links. */
	if (entry->search.origin.uid == (uid_t)-1)
		entry->search.origin.uid = entry->status.st_uid;
	binary__set_debug_search(entry->file.mapped.binary, &entry->search);
}

static void entry__free(struct entry *entry)
{
	struct file_cache *cache = entry->cache;

	if (table__get_pointer(&cache->entries, entry->key[0], entry->key[1]) == entry)
		table__remove(&cache->entries, entry->key[0], entry->key[1]);
	pass_search_on(entry);
	if (entry->file.mapped.binary)
		binary_pool__leave(&cache->binaries, entry->fd, entry->file.mapped.binary);
	runtime_file__free(entry->file.runtime);
	cleanup_close(&entry->fd);
	file_root__put(entry->file.origin.root);
	cache->count--;
	free(entry);
}

static void entry__unmapped(struct mapped_file *file)
{
	struct entry *entry = (struct entry *)file;
	struct file_cache *cache = entry->cache;
	const bool on_host = file_root__is_own(entry->file.origin.root);

	if (!entry->expires_at)
		vector_push(&cache->unmapped, entry);
	entry->expires_at =
		clock_now() + (on_host && entry->fd >= 0 ? HOST_FILE_LIFE : CONTAINER_FILE_LIFE);
}

static bool is_unchanged(int fd, const struct stat *then)
{
	struct stat now;

	/* Being unlinked moves the change time too. */
	return guarded_stat(fd, &now) == 0 && now.st_size == then->st_size &&
	       timespec_ns(now.st_mtim) == timespec_ns(then->st_mtim) &&
	       (timespec_ns(now.st_ctim) == timespec_ns(then->st_ctim) || !now.st_nlink);
}

static void look_for_runtime(struct entry *entry)
{
	struct cached_file *file = &entry->file;
	const uint64_t timeouts = file_client__own_timeouts();

	if (binary__architecture(file->mapped.binary) != NATIVE_ARCHITECTURE)
		return;
	const struct exports exports = exports__of(file->mapped.binary);

	file->runtime = runtime_file__recognize(&exports);
	file->debug_slot = exports.debug_slot;
	entry->may_hide_runtime = file_client__own_timeouts() != timeouts;
	if (entry->may_hide_runtime)
		runtime_file__free(TAKE(file->runtime));
}

static bool entry__is_stalled(const struct entry *entry)
{
	return entry->file.mapped.kind == MAPPED_STALLED || entry->may_hide_runtime;
}

static void entry__read(struct entry *entry, const struct file_request *request)
{
	struct file_cache *cache = entry->cache;
	struct mapped_file *mapped = &entry->file.mapped;
	const uint64_t timeouts = file_client__own_timeouts();

	entry->checked_at = clock_now();
	entry->mapped_at = request->mapped_at ?: entry->checked_at;
	struct opened_file opened =
		open_mapped_file(request, entry->file.origin.root, roots__own(&cache->roots));
	const int error = opened.fd < 0
				  ? opened.fd
				  : binary_pool__join(&cache->binaries, opened.fd, &mapped->binary);

	/* It may have been rewritten between being opened and being read. */
	opened.has_changed |= opened.fd >= 0 && !is_unchanged(opened.fd, &opened.status);
	const bool is_stalled = file_client__own_timeouts() != timeouts;

	mapped->kind = is_stalled ? MAPPED_STALLED : MAPPED_FILE;
	cache->lacked_descriptors |= error == -EMFILE || error == -ENFILE;
	/* Loaders map privately. Runtimes share code with a second mapping, through which they
	 * write it, so its file changes all the time, and often has no path. */
	if (error && !is_stalled &&
	    (request->report->is_shared || (error == -ENOEXEC && !opened.has_changed)))
		mapped->kind = MAPPED_ANONYMOUS;
	if (error || opened.has_changed || is_stalled) {
		if (!error)
			binary_pool__leave(&cache->binaries, opened.fd, TAKE(mapped->binary));
		cleanup_close(&opened.fd);
		return;
	}
	entry->fd = opened.fd;
	entry->status = opened.status;
	entry->was_fresh = may_have_changed(&opened.status, entry->checked_at);
	lend_search(entry);
	look_for_runtime(entry);
}

static struct entry *entry__new(struct file_cache *cache, const struct program *program,
				const struct file_request *request, const uint64_t key[2])
{
	const size_t path_size = strlen(request->path) + 1;
	struct entry *entry = memory_new(1, sizeof(*entry) + path_size);
	const bool is_dump = fnmatch("*/jit-[0-9]*.dump", request->path, 0) == 0;

	*entry = (struct entry){ .cache = cache, .key = { key[0], key[1] }, .fd = -1 };
	memcpy(entry->path, request->path, path_size);
	entry->file.mapped = (struct mapped_file){ .kind = is_dump ? MAPPED_JITDUMP : MAPPED_FILE,
						   .path = entry->path,
						   .release = entry__unmapped };
	entry->file.origin = file_cache__origin(cache, program, request->report->tid);
	file_root__get(entry->file.origin.root);
	if (!is_dump)
		entry__read(entry, request);
	if (entry__is_stalled(entry)) {
		entry->report = *request->report;
		mapped_file__get(&entry->file.mapped);
		vector_push(&cache->stalled, entry);
	}
	table__put_pointer(&cache->entries, key[0], key[1], entry);
	cache->count++;
	return entry;
}

/* Holding the file open keeps its inode from being reused, but not from being rewritten. */
static bool entry__is_current(struct entry *entry, uint64_t mapped_at)
{
	if (entry->fd < 0)
		return false;
	/* What /proc showed is opened ahead of the mappings that came before it. */
	if (mapped_at && mapped_at < entry->mapped_at)
		return !may_have_changed(&entry->status, mapped_at);
	if (mapped_at && mapped_at <= entry->checked_at)
		return true;
	const uint64_t now = clock_now();

	if (entry->was_fresh || !is_unchanged(entry->fd, &entry->status))
		return false;
	entry->checked_at = now;
	return true;
}

/* Shared or huge anonymous memory has an inode. Once it is given a name, /proc shows that instead.
 */
static bool is_anonymous(const struct file_request *request)
{
	return !request->report->inode || strcmp(request->path, "/dev/zero (deleted)") == 0 ||
	       strcmp(request->path, "/anon_hugepage (deleted)") == 0 ||
	       strncmp(request->path, "[anon_shmem:", strlen("[anon_shmem:")) == 0;
}

struct mapped_file *file_cache__get(struct file_cache *cache, const struct program *program,
				    const struct file_request *request)
{
	const struct mapping_report *report = request->report;

	if (strcmp(request->path, "[vdso]") == 0)
		return mapped_file__get(report->end >> 32 ? &cache->vdso.mapped
							  : &cache->foreign_vdso.mapped);
	if (is_anonymous(request))
		return mapped_file__get(report->inode ? &cache->shared_memory.mapped
						      : &cache->anonymous.mapped);

	/* Each mount namespace opens its own, so that one container never holds another's mount. */
	const uint64_t place[] = { report->device, program->process->mount_namespace,
				   hash_bytes(request->path, strlen(request->path)) };
	const uint64_t key[] = { report->inode, hash_bytes(place, sizeof(place)) };
	struct entry *entry = table__get_pointer(&cache->entries, key[0], key[1]);

	if (!entry || !entry__is_current(entry, request->mapped_at) ||
	    !may_be_mapped_file(report, &entry->status))
		entry = entry__new(cache, program, request, key);
	return mapped_file__get(&entry->file.mapped);
}

struct origin file_cache__origin(struct file_cache *cache, const struct program *program,
				 int32_t tid)
{
	return (struct origin){ roots__of(&cache->roots, program->process, tid), program->uid,
				program->gid };
}

/* The longer a file has gone unread, the less often it is tried. */
static void entry__retry(struct entry *entry)
{
	const uint64_t waited = clock_now() - entry->mapped_at;

	if (entry->may_hide_runtime)
		look_for_runtime(entry);
	else
		entry__read(entry, &(struct file_request){ &entry->report, entry->path,
							   entry->mapped_at });
	entry->retry_at =
		clock_now() + MIN(MAX(waited / 4, FIRST_RETRY_PAUSE), LONGEST_RETRY_PAUSE);
	entry->file.output.epoch = 0; /* With its contents, it is another module. */
}

static void retry_stalled(struct file_cache *cache)
{
	size_t kept = 0;

	vector_for_each(listed, &cache->stalled) {
		struct entry *entry = *listed;
		struct mapped_file *mapped = &entry->file.mapped;

		if (mapped->references > 1 && entry->retry_at <= clock_now())
			entry__retry(entry);
		if (mapped->references > 1 && entry__is_stalled(entry))
			cache->stalled.items[kept++] = entry;
		else
			mapped_file__put(mapped);
	}
	cache->stalled.count = kept;
}

void file_cache__expire(struct file_cache *cache, uint64_t now)
{
	retry_stalled(cache);
	size_t kept = 0, left = cache->unmapped.count;

	vector_for_each(listed, &cache->unmapped) {
		struct entry *entry = *listed;

		if (entry->file.mapped.references)
			entry->expires_at = 0;
		else if (entry->expires_at <= now || left > MAX_UNMAPPED_FILES)
			entry__free(entry);
		else
			cache->unmapped.items[kept++] = entry;
		left--;
	}
	cache->unmapped.count = kept;
	roots__expire(&cache->roots, now);
}

size_t file_cache__count(const struct file_cache *cache)
{
	return cache->count;
}

bool file_cache__lacked_descriptors(const struct file_cache *cache)
{
	return cache->lacked_descriptors;
}
