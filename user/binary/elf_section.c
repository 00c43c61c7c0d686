/* Reading a whole section, which may be compressed. */
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cursor.h"
#include "binary/contents.h"

enum {
	COMPRESSED_BY_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which glibc has from 2.37 on. */
};

int binary__section_storage(struct binary *binary, const struct elf_section *section,
			    struct section_storage *storage)
{
	if (!section || section->type == SHT_NOBITS || !section->size)
		return -ENOENT;
	if (section->offset > binary__size(binary) ||
	    section->size > binary__size(binary) - section->offset)
		return -ENODATA;
	const bool is_gnu_style = strncmp(section->name, ".zdebug_", strlen(".zdebug_")) == 0;

	*storage = (struct section_storage){ 0, section->offset, section->size, section->size };
	if (!(section->flags & SHF_COMPRESSED) && !is_gnu_style)
		return 0;
	uint8_t header[sizeof(Elf64_Chdr)];
	struct cursor in = cursor__over(header, MIN(sizeof(header), section->size));
	const size_t word = binary__layout(binary)->is_64_bit ? 8 : 4;
	const int error = binary__read(binary, section->offset, header, in.size);

	if (error)
		return error;
	if (section->flags & SHF_COMPRESSED) {
		storage->compression = cursor__number(&in, word);
		storage->size = cursor__number(&in, word);
		cursor__take(&in, word); /* The alignment. */
	} else {
		cursor__take(&in, strlen("ZLIB"));
		storage->compression = ELFCOMPRESS_ZLIB;
		storage->size = __builtin_bswap64(cursor__u64(&in));
	}
	storage->offset += in.position;
	storage->stored_size -= in.position;
	return in.failed || !storage->compression ? -EBADMSG : 0;
}

static int read_stored(struct binary *binary, const struct section_storage *storage,
		       struct buffer *out)
{
	const int error =
		binary__read(binary, storage->offset, buffer__room(out, storage->stored_size),
			     storage->stored_size);

	if (!error)
		out->size += storage->stored_size;
	return error;
}

static int expand(uint32_t method, const struct buffer *packed, uint64_t size, struct buffer *out)
{
	uLongf got = size;

	if (method == COMPRESSED_BY_ZSTD)
		got = ZSTD_decompress(buffer__room(out, size), size, packed->bytes, packed->size);
	else if (method != ELFCOMPRESS_ZLIB ||
		 uncompress(buffer__room(out, size), &got, packed->bytes, packed->size) != Z_OK)
		return -EBADMSG;
	if (got != size)
		return -EBADMSG;
	out->size += size;
	return 0;
}

int binary__read_section(struct binary *binary, const struct elf_section *section, size_t limit,
			 struct buffer *out)
{
	AUTO(buffer__free) struct buffer packed = { 0 };
	struct section_storage storage;
	const int error = binary__section_storage(binary, section, &storage);

	if (error)
		return error;
	if (MAX(storage.size, storage.stored_size) > limit)
		return -EFBIG;
	if (!storage.compression)
		return read_stored(binary, &storage, out);
	return read_stored(binary, &storage, &packed)
		       ?: expand(storage.compression, &packed, storage.size, out);
}
