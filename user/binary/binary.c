#include "binary/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "base/file_client.h"
#include "base/guarded_file.h"
#include "base/table.h"
#include "binary/file_stamp.h"

/* Hashing reads a few gigabytes a second, on the thread that drains the rings. */
#define MAX_HASHED_WITH_BUILD_ID (128 * KIB)
#define MAX_HASHED (16 * MIB)
#define HASH_BLOCK (64 * KIB)
#define HASHED_AT_EACH_END (8 * KIB)

/*
 * A new size or modification time means new contents. Two writes in quick succession may share a
 * time, though, and a copy may keep one. The change time shows the copy, but deleting or renaming
 * moves it as well. So in these cases the file's ends decide, which hold its build id and tables.
 */
struct file_version {
	uint64_t size, modified;
	uint64_t changed; /* 0 while that stamp is fresh. */
	uint64_t ends;
};

struct binary {
	void *attachment;
	void (*release_attachment)(void *data);
	const struct debug_search *debug_search;
	struct elf_layout layout;
	struct binary_identity identity;
	uint64_t size;
	atomic_uint references;
	int fd;
	pthread_mutex_t lock; /* Keeps `version` in step with the file behind `fd`. */
	struct file_version version;
	atomic_bool is_stalled;
	atomic_uint stalls, refusals;
	atomic_uint stale_files; /* How many had changed by the time that they were switched. */
};

static uint64_t hash_ends(int fd, uint64_t file_size)
{
	const size_t size = MIN(file_size, HASHED_AT_EACH_END);
	uint8_t ends[2 * HASHED_AT_EACH_END];

	if (file_read_at(fd, 0, ends, size) ||
	    file_read_at(fd, file_size - size, ends + size, size))
		return 0;
	return hash_bytes(ends, 2 * size);
}

static struct file_version version_of(int fd, const struct stat *status)
{
	const bool is_fresh = file_stamp_is_fresh(status->st_ctim);

	return (struct file_version){ .size = status->st_size,
				      .modified = timespec_ns(status->st_mtim),
				      .changed = is_fresh ? 0 : timespec_ns(status->st_ctim),
				      .ends = hash_ends(fd, status->st_size) };
}

static void add_to_identity(struct binary *binary, const void *bytes, size_t size)
{
	uint64_t *words = binary->identity.words;
	const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, words[0]);

	words[0] = hash.low64;
	words[1] ^= hash.high64;
}

static int hash_contents(struct binary *binary)
{
	AUTO_FREE void *block = memory_resize(NULL, HASH_BLOCK, 1);

	for (uint64_t offset = 0; offset < binary->size; offset += HASH_BLOCK) {
		const size_t size = MIN(HASH_BLOCK, binary->size - offset);
		const int error = file_read_at(binary->fd, offset, block, size);

		if (error)
			return error;
		add_to_identity(binary, block, size);
	}
	return 0;
}

static int identify(struct binary *binary, const struct stat *status)
{
	const bool has_id = binary->layout.build_id[0] || binary->layout.has_go_build_id;
	/* The owner always counts, since only the owner can rewrite a file and put its time back.
	 */
	const uint64_t shape[] = { binary->layout.digest, binary->size, status->st_uid,
				   /* If its server dies, copies elsewhere must not suffer. */
				   guarded_is_remote(binary->fd) ? status->st_dev : 0 };
	const uint64_t inode[] = { status->st_dev, status->st_ino, timespec_ns(status->st_ctim) };

	/* Seeded, so that no file can be made to collide with another. */
	binary->identity.words[0] = hash_bytes(shape, sizeof(shape));
	if (binary->size <= (has_id ? MAX_HASHED_WITH_BUILD_ID : MAX_HASHED))
		return hash_contents(binary);
	/* A build id survives patching. The copies of an image's file keep its time. */
	add_to_identity(binary, &binary->version.modified, sizeof(binary->version.modified));
	if (!has_id)
		add_to_identity(binary, inode, sizeof(inode));
	return 0;
}

static int load(struct binary *binary)
{
	struct stat status;
	int error = file_cached_status(binary->fd, &status);

	if (error)
		return error;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	binary->size = status.st_size;
	binary->version = version_of(binary->fd, &status);
	error = elf_layout__read(&binary->layout, binary->fd);
	if (!error)
		error = identify(binary, &status);
	return error || binary__is_intact(binary) ? error : -ESTALE;
}

int binary__open(int fd, struct binary **binary)
{
	struct binary *opened = NEW(struct binary);

	*opened = (struct binary){ .fd = fd, .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER };
	const uint64_t timeouts = file_client__own_timeouts();
	int error = load(opened);

	if (file_client__own_timeouts() != timeouts)
		error = -ETIMEDOUT;
	if (error)
		binary__put(opened);
	else
		*binary = opened;
	return error;
}

int binary__from_memory(const void *image, size_t size, struct binary **binary)
{
	AUTO_CLOSE int fd = memfd_create("bpfthr-image", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	const int error = file_write_all(fd, image, size);

	return error ? error : binary__open(take_fd(&fd), binary);
}

struct binary *binary__get(struct binary *binary)
{
	binary->references++;
	return binary;
}

void binary__put(struct binary *binary)
{
	if (!binary || --binary->references)
		return;
	if (binary->attachment)
		binary->release_attachment(binary->attachment);
	elf_layout__free(&binary->layout);
	pthread_mutex_destroy(&binary->lock);
	close(binary->fd);
	free(binary);
}

const char *binary__build_id(const struct binary *binary)
{
	return binary->layout.build_id;
}

struct binary_identity binary__identity(const struct binary *binary)
{
	return binary->identity;
}

enum architecture binary__architecture(const struct binary *binary)
{
	if (binary->layout.is_64_bit && binary->layout.machine == EM_X86_64)
		return ARCHITECTURE_X86_64;
	if (binary->layout.is_64_bit && binary->layout.machine == EM_AARCH64)
		return ARCHITECTURE_ARM64;
	return ARCHITECTURE_OTHER;
}

const struct elf_layout *binary__layout(const struct binary *binary)
{
	return &binary->layout;
}

uint64_t binary__size(const struct binary *binary)
{
	return binary->size;
}

static bool has_its_version(struct binary *binary)
{
	struct stat status;

	if (file_cached_status(binary->fd, &status) ||
	    (uint64_t)status.st_size != binary->version.size ||
	    timespec_ns(status.st_mtim) != binary->version.modified)
		return false;
	if (timespec_ns(status.st_ctim) == binary->version.changed)
		return true;
	const struct file_version now = version_of(binary->fd, &status);

	if (now.ends != binary->version.ends)
		return false;
	binary->version = now;
	return true;
}

bool binary__is_stalled(const struct binary *binary)
{
	return binary->is_stalled;
}

unsigned binary__stalls(const struct binary *binary)
{
	return binary->stalls;
}

unsigned binary__refusals(const struct binary *binary)
{
	return binary->refusals;
}

bool binary__is_intact(struct binary *binary)
{
	struct stat status;

	if (binary->is_stalled && guarded_stat(binary->fd, &status) == -ETIMEDOUT)
		return false;
	pthread_mutex_lock(&binary->lock);
	const bool intact = has_its_version(binary);

	pthread_mutex_unlock(&binary->lock);
	return intact;
}

void binary__switch_file(struct binary *binary, const struct binary *twin)
{
	pthread_mutex_lock(&binary->lock);
	if (!has_its_version(binary))
		binary->stale_files++;
	/* Not the version of this moment: the file may have changed since it was identified. */
	if (dup3(twin->fd, binary->fd, O_CLOEXEC) >= 0)
		binary->version = twin->version;
	pthread_mutex_unlock(&binary->lock);
}

int binary__read(struct binary *binary, uint64_t offset, void *bytes, size_t size)
{
	const unsigned stale_files = binary->stale_files;

	if (offset > binary->size || size > binary->size - offset)
		return -ENODATA;
	const int error = file_read_at(binary->fd, offset, bytes, size);

	binary->is_stalled = error == -ETIMEDOUT;
	binary->stalls += error == -ETIMEDOUT;
	/* A write moves the file's time before its bytes, so checking afterwards is enough. */
	if (error != -ETIMEDOUT && binary__is_intact(binary) && stale_files == binary->stale_files)
		return error;
	binary->refusals++;
	return error == -ETIMEDOUT ? error : -ESTALE;
}

int binary__read_at_address(struct binary *binary, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;

	return elf_layout__offset_of(&binary->layout, address, size, &offset)
		       ? binary__read(binary, offset, bytes, size)
		       : -ENODATA;
}

bool binary__address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &binary->layout.segments) {
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    offset - segment->offset < segment->size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

const struct debug_search *binary__debug_search(const struct binary *binary)
{
	return binary->debug_search;
}

void binary__set_debug_search(struct binary *binary, const struct debug_search *search)
{
	binary->debug_search = search;
}

void *binary__attachment(const struct binary *binary)
{
	return binary->attachment;
}

void binary__attach(struct binary *binary, void *data, void (*release)(void *data))
{
	binary->attachment = data;
	binary->release_attachment = release;
}
