#include "view/branches.h"

enum {
	MOST_LEVELS = 24
};

void branches__add(struct branches *branches, size_t level, enum branch branch,
		   const struct page *page, struct buffer *out)
{
	const size_t first = level > MOST_LEVELS ? level - MOST_LEVELS + 1 : 1;

	vector_resize(&branches->goes_on, level + 1);
	if (branch != BRANCH_NONE)
		branches->goes_on.items[level] = branch == BRANCH_MIDDLE;
	if (first > 1)
		buffer__format(out, "+%zu ", first - 1);
	for (size_t i = first; i <= level; i++) {
		const bool goes_on = branches->goes_on.items[i];

		if (i < level || branch == BRANCH_NONE)
			buffer__add_string(out, !goes_on ? "  " : page->unicode ? "│ " : "| ");
		else if (page->unicode)
			buffer__add_string(out, goes_on ? "├ " : "└ ");
		else
			buffer__add_string(out, goes_on ? "+ " : "` ");
	}
}

void branches__free(struct branches *branches)
{
	vector_free(&branches->goes_on);
}
