#include "profile/foreign.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "profile/format.h"

#define NOT_OURS "it is not a bpfthr profile but "
#define USE_ORIGINAL "If `bpfthr export` made it, give -i the profile that it was made from"
#define MAGIC(text) text, sizeof(text) - 1

enum {
	HEAD_SIZE = 4096,
	WITH_GZIP_HEADER = 16,
	LEAST_FIELDS = 2,
};

struct head {
	char bytes[HEAD_SIZE + 1]; /* Zeros follow what was read. */
	size_t size;
};

static const struct packing {
	const char *magic;
	size_t size, offset;
	const char *name;
	const char *command; /* That unpacks it. */
	bool is_archive;
} packings[] = {
	{ MAGIC("\x1f\x8b"), .name = "gzip", "gzip -dc" },
	{ MAGIC("\x28\xb5\x2f\xfd"), .name = "zstd", "zstd -dc" },
	{ MAGIC("\3757zXZ\0"), .name = "xz", "xz -dc" },
	{ MAGIC("BZh"), .name = "bzip2", "bzip2 -dc" },
	{ MAGIC("\x04\x22\x4d\x18"), .name = "lz4", "lz4 -dc" },
	{ MAGIC("PK\3\4"), .name = "zip", "unzip", true },
	{ MAGIC("ustar"), 257, "tar", "tar -xf", true },
};

/* Shell patterns for the bytes before the first NUL. The first that fits wins. */
static const struct {
	const char *pattern, *explanation;
} formats[] = {
	{ "PERFILE2*", NOT_OURS
	  "perf's own format, perf.data. Read it with `perf report`, or record again with `bpfthr record`" },
	{ "FLR", NOT_OURS "a Java Flight Recorder file. Read it with `jfr print`" },
	{ "\177ELF*", NOT_OURS
	  "a program, a library or a core dump. To profile a program, run `bpfthr record -- PROGRAM`" },
	{ "<!doctype html*", NOT_OURS "an HTML page. Open it in a browser. " USE_ORIGINAL },
	{ "<*svg*", NOT_OURS "an SVG picture. Open it in a browser. " USE_ORIGINAL },
	{ "{*speedscope*", NOT_OURS "a speedscope file. Open it in speedscope. " USE_ORIGINAL },
	{ "{\"meta\"*", NOT_OURS "a Firefox Profiler file. Open it in that. " USE_ORIGINAL },
	{ "{*",
	  NOT_OURS "JSON. If a reader of bpfthr printed it, give -i the profile that it read" },
};

static struct head head_of(const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, NULL);
	struct head head = { 0 };
	const ssize_t size = fd < 0 ? 0 : pread(fd, head.bytes, HEAD_SIZE, 0);

	head.size = MAX(size, 0);
	return head;
}

/* Empty unless it is gzip. */
static struct head inflated(struct head *packed)
{
	struct head head = { 0 };
	z_stream stream = { .next_in = (Bytef *)packed->bytes,
			    .avail_in = packed->size,
			    .next_out = (Bytef *)head.bytes,
			    .avail_out = HEAD_SIZE };

	if (inflateInit2(&stream, MAX_WBITS + WITH_GZIP_HEADER) != Z_OK)
		memory_exhausted();
	inflate(&stream, Z_SYNC_FLUSH);
	head.size = stream.total_out;
	inflateEnd(&stream);
	return head;
}

static bool is_profile(const struct head *head)
{
	return memcmp(head->bytes, FORMAT_MAGIC, MAGIC_SIZE) == 0;
}

static const struct packing *packing_of(const struct head *head)
{
	for (const struct packing *each = packings; each < packings + ARRAY_SIZE(packings); each++)
		if (memcmp(head->bytes + each->offset, each->magic, each->size) == 0)
			return each;
	return NULL;
}

static bool is_text(const struct head *head)
{
	for (size_t i = 0; i < head->size; i++)
		if ((unsigned char)head->bytes[i] < ' ' && !isspace(head->bytes[i]))
			return false;
	return true;
}

/* Protocol buffers have no magic, but these formats have only numbers and nested fields. */
static bool is_protocol_buffer(const struct head *head)
{
	struct cursor cursor = cursor__over(head->bytes, head->size);
	size_t fields = 0;

	for (; cursor__left(&cursor) && !cursor.failed; fields++) {
		const uint8_t key = cursor__u8(&cursor), type = key & 7;

		if (key < 8 || key > 127 || (type != 0 && type != 2))
			return false;
		const uint64_t number = cursor__uleb(&cursor);

		if (type == 2)
			cursor__take(&cursor, number);
	}
	/* OTLP's first field holds nearly all of it, and begins with another like it. */
	return !is_text(head) &&
	       (cursor.failed
			? head->size == HEAD_SIZE && (fields > LEAST_FIELDS || *head->bytes == '\n')
			: fields >= LEAST_FIELDS);
}

static const char *explain_text(const char *text)
{
	const size_t length = strcspn(text, "\r\n");
	const char *last_word = memrchr(text, ' ', length);

	if (fnmatch("*: *\n\t*(*)\n*", text, 0) == 0)
		return NOT_OURS
			"the text of `perf script`. Open it in speedscope or the Firefox Profiler. " USE_ORIGINAL;
	if (last_word && last_word + 1 < text + length &&
	    last_word + 1 + strspn(last_word + 1, "0123456789") == text + length)
		return NOT_OURS
			"text that looks like folded stacks. Draw it with flamegraph.pl or speedscope. " USE_ORIGINAL;
	return NULL;
}

static const char *explain_format(const struct head *head)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (fnmatch(formats[i].pattern, head->bytes, FNM_CASEFOLD) == 0)
			return formats[i].explanation;
	if (is_protocol_buffer(head))
		return NOT_OURS
			"a protocol buffer, probably a pprof or OTLP profile. Open pprof with `go tool pprof`. " USE_ORIGINAL;
	return is_text(head) ? explain_text(head->bytes) : NULL;
}

char *foreign_file_explain(const char *path)
{
	struct head head = head_of(path);
	const struct head inner = inflated(&head);
	const struct packing *packing = packing_of(&inner) ?: packing_of(&head);
	const char *format =
		packing && !inner.size ? NULL : explain_format(inner.size ? &inner : &head);

	if (!head.size)
		return string_copy(
			"it is empty, and so not a bpfthr profile. Make one with `bpfthr record`");
	if (packing && packing->is_archive)
		return string_format(
			NOT_OURS "a %s archive. Unpack it with `%s`, and give -i what comes out",
			packing->name, packing->command);
	if (format && !is_profile(&inner))
		return string_copy(format);
	if (!packing)
		return NULL;
	return string_format(
		"%s compressed with %s. %s with `%s FILE >new.data`, or pipe that command into `bpfthr report -i -`",
		is_profile(&inner) ? "it is a bpfthr profile that was" : NOT_OURS "a file",
		packing->name, is_profile(&inner) ? "Unpack it" : "If it holds one, unpack it",
		packing->command);
}

bool foreign_file_is_packed_profile(const char *path)
{
	struct head head = head_of(path);
	const struct head inner = inflated(&head);

	return is_profile(&inner) || (packing_of(&head) && strstr(basename(path), ".data."));
}
