/* Reading a whole section, which may be compressed. */
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cursor.h"
#include "binary/contents.h"

enum {
	COMPRESSED_BY_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which glibc has from 2.37 on. */
};

static int read_stored(struct binary *binary, const struct elf_section *section, size_t limit,
		       struct buffer *out)
{
	if (section->size > binary__size(binary))
		return -ENODATA;
	if (section->size > limit)
		return -EFBIG;
	const int error = binary__read(binary, section->offset, buffer__room(out, section->size),
				       section->size);

	if (!error)
		out->size += section->size;
	return error;
}

static int expand(uint32_t method, struct cursor *in, uint64_t size, struct buffer *out)
{
	const size_t packed_size = cursor__left(in);
	const uint8_t *packed = cursor__take(in, packed_size);
	uLongf got = size;

	if (!packed)
		return -EBADMSG;
	if (method == COMPRESSED_BY_ZSTD)
		got = ZSTD_decompress(buffer__room(out, size), size, packed, packed_size);
	else if (method != ELFCOMPRESS_ZLIB ||
		 uncompress(buffer__room(out, size), &got, packed, packed_size) != Z_OK)
		return -EBADMSG;
	if (got != size)
		return -EBADMSG;
	out->size += size;
	return 0;
}

int binary__read_section(struct binary *binary, const struct elf_section *section, size_t limit,
			 struct buffer *out)
{
	if (!section || section->type == SHT_NOBITS || !section->size)
		return -ENOENT;
	const bool is_gnu_style = strncmp(section->name, ".zdebug_", strlen(".zdebug_")) == 0;

	if (!(section->flags & SHF_COMPRESSED) && !is_gnu_style)
		return read_stored(binary, section, limit, out);
	AUTO(buffer__free) struct buffer stored = { 0 };
	const int error = read_stored(binary, section, limit, &stored);

	if (error)
		return error;
	struct cursor in = cursor__over(stored.bytes, stored.size);
	const size_t word = binary__layout(binary)->is_64_bit ? 8 : 4;
	uint32_t method = ELFCOMPRESS_ZLIB;
	uint64_t size;

	if (section->flags & SHF_COMPRESSED) {
		method = cursor__number(&in, word);
		size = cursor__number(&in, word);
		cursor__take(&in, word); /* The alignment. */
	} else {
		cursor__take(&in, strlen("ZLIB"));
		size = __builtin_bswap64(cursor__u64(&in));
	}
	return size > limit ? -EFBIG : expand(method, &in, size, out);
}
