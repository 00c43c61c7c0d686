/* Reads from any place in a zlib section, without keeping its contents. */
#pragma once

#include "binary/contents.h"

struct inflater;

/* The binary must outlive it. */
struct inflater *inflater__new(struct binary *binary, const struct section_storage *storage);
/* Accepts NULL. */
void inflater__free(struct inflater *inflater);

/* Reading on from the previous read is the cheapest. Nothing may be read after a failure. */
int inflater__read(struct inflater *inflater, uint64_t offset, uint8_t *bytes, size_t size);

/* The bytes inflated so far, with those that were passed over. */
uint64_t inflater__work(const struct inflater *inflater);
/* The bytes of memory that it holds. Accepts NULL. */
size_t inflater__footprint(const struct inflater *inflater);
