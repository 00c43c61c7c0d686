/* The lines that join the rows of a tree, as it is printed depth first. */
#pragma once

#include "base/vector.h"
#include "view/page.h"

/* Zeroed, it is ready. */
struct branches {
	VECTOR(bool) goes_on; /* By level: more siblings follow. */
};

enum branch {
	BRANCH_NONE, /* The row continues its level, without a fork. */
	BRANCH_MIDDLE,
	BRANCH_LAST,
};

/* Appends what goes before a row at `level`. Level 0 has no lines. */
void branches__add(struct branches *branches, size_t level, enum branch branch,
		   const struct page *page, struct buffer *out);
void branches__free(struct branches *branches);
