/* A small ELF file made in memory: some code, and call frame information for it. */
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"

/* The file's first byte is at IMAGE_BASE. */
enum {
	IMAGE_BASE = 0x200000,
	IMAGE_CODE_OFFSET = 0x1000,
	IMAGE_CODE_SIZE = 0x1000,
	IMAGE_CODE = IMAGE_BASE + IMAGE_CODE_OFFSET,
};

enum image_format {
	IMAGE_WITH_TABLE,
	IMAGE_WITHOUT_TABLE,
	IMAGE_DEBUG_FRAME,
};

/* Set the first two fields and zero the rest. Places in the code are offsets from IMAGE_CODE. */
struct code_image {
	enum architecture architecture;
	enum image_format format;
	uint64_t entry; /* 0 for none. */
	uint8_t code[IMAGE_CODE_SIZE];
	struct buffer frames, table;
};

/* Bytes as two arguments. */
#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })

void code_image__put(struct code_image *image, size_t place, const void *code, size_t size);
/* In the order of their places. They start from the state just after a call; offsets are factored
 * by -8. */
void code_image__add_function(struct code_image *image, size_t place, size_t size,
			      const uint8_t *instructions, size_t instructions_size);
/* Writes the file to the empty `out`, and frees the image. */
void code_image__write(struct code_image *image, struct buffer *out);
/* The same, opened. */
struct binary *code_image__open(struct code_image *image);
