/*
 * One ELF file's contents, shared by every process that maps it and loaded on first need.
 *
 * The file is untrusted, and may be truncated or rewritten at any moment: it is never mmapped, and
 * bytes read after a change are not used. A binary is reference-counted, from any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum architecture {
	ARCHITECTURE_OTHER,
	ARCHITECTURE_X86_64,
	ARCHITECTURE_ARM64,
};

struct binary;

/* Reads only the headers. Takes `fd`, also on failure: -ENOEXEC if it is not ELF. Logs nothing. */
int binary__open(int fd, struct binary **binary);
/* The same for an image in memory, such as the vDSO, which is copied. */
int binary__from_memory(const void *image, size_t size, struct binary **binary);
struct binary *binary__get(struct binary *binary);
/* Accepts NULL. */
void binary__put(struct binary *binary);

/* In hex; "" if it has none. */
const char *binary__build_id(const struct binary *binary);
/* Equal, within one run, for one owner's files with the same contents: by a hash for small files,
 * and by the build id, layout and time for others. A file too large to hash that has no build id
 * equals only itself. */
struct binary_identity {
	uint64_t words[2];
};
struct binary_identity binary__identity(const struct binary *binary);

enum architecture binary__architecture(const struct binary *binary);

/* Whether the file is still as it was when opened; if not, nothing more can be read from it. */
bool binary__is_intact(struct binary *binary);
/* Whether the latest read failed because the file's filesystem did not answer. That may pass. */
bool binary__is_stalled(const struct binary *binary);
/* How many reads have. What was worked out while this rose may be wrong, and must not be kept. */
unsigned binary__stalls(const struct binary *binary);
/* How many reads have failed for that reason, or because the file had changed. */
unsigned binary__refusals(const struct binary *binary);
/* From now on reads the file of `twin`, which has the same identity and stays the caller's. The old
 * file is released, so that its filesystem can go. */
void binary__switch_file(struct binary *binary, const struct binary *twin);

/* The link-time address of a file offset in an executable segment. */
bool binary__address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
