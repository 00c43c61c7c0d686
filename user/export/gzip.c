#include "export/gzip.h"

#include <zlib.h>

#include "base/memory.h"

enum {
	LEVEL = 3, /* Higher ones take several times as long for a few per cent. */
	WITH_GZIP_HEADER = 16,
	MEMORY_LEVEL = 8,
	PIECE = 64 * KIB,
};

void gzip_add(struct buffer *out, const struct buffer *plain)
{
	z_stream stream = { .next_in = plain->bytes };
	int status = deflateInit2(&stream, LEVEL, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
				  MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		const size_t left = plain->size - stream.total_in;

		stream.avail_in = MIN(left, PIECE);
		stream.next_out = buffer__room(out, PIECE);
		stream.avail_out = PIECE;
		status = deflate(&stream, left > PIECE ? Z_NO_FLUSH : Z_FINISH);
		out->size += PIECE - stream.avail_out;
	}
	if (status != Z_STREAM_END)
		memory_exhausted();
	deflateEnd(&stream);
}
