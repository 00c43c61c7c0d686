#include "query/lines.h"

static int compare_places(const void *left_line, const void *right_line)
{
	const struct source_line *left = left_line, *right = right_line;

	return strcmp(left->file, right->file) ?: COMPARE(left->line, right->line);
}

void source_lines__build(struct source_lines *lines, const struct query *query,
			 const struct tally *tally, const char *name)
{
	AUTO(table__free) struct table numbers = { 0 };
	AUTO(table__free) struct table counted_by = { 0 };
	struct frame_list frames = { 0 };

	*lines = (struct source_lines){ 0 };
	vector_for_each(cell, &tally->cells) {
		functions__expand(query->functions, cell->stack, &frames);
		const struct function_frame *self =
			frames.items + tally_cell__self_frame(cell, query->functions, &frames);

		vector_for_each(frame, &frames) {
			if (strcmp(functions__get(query->functions, frame->function)->name, name) !=
			    0)
				continue;
			uint64_t *number = table__slot(
				&numbers, *frame->file ? (uintptr_t)frame->file : 0, frame->line);

			if (!*number) {
				vector_push(&lines->lines,
					    (struct source_line){
						    .file = frame->file,
						    .line = frame->line,
						    .module = query->profile->locations
								      .items[frame->location]
								      .module });
				*number = lines->lines.count;
			}
			struct source_line *line = &lines->lines.items[*number - 1];

			if (frame == self)
				amount__add(&line->self, cell->amount);
			if (table__get_pointer(&counted_by, *number, 0) != cell)
				amount__add(&line->total, cell->amount);
			table__put_pointer(&counted_by, *number, 0, cell);
		}
	}
	vector_free(&frames);
	vector_sort(&lines->lines, compare_places);
}

static int compare_totals(const void *left, const void *right)
{
	return COMPARE(((const struct source_line *)right)->total.value,
		       ((const struct source_line *)left)->total.value)
		       ?: compare_places(left, right);
}

void source_lines__keep_hottest(struct source_lines *lines, size_t count)
{
	if (lines->lines.count <= count)
		return;
	vector_sort(&lines->lines, compare_totals);
	const struct source_line first_dropped = lines->lines.items[count];
	bool has_dropped = false;
	size_t kept = 0;

	vector_sort(&lines->lines, compare_places);
	vector_for_each(line, &lines->lines) {
		line->follows_dropped = has_dropped;
		has_dropped = compare_totals(line, &first_dropped) >= 0;
		if (!has_dropped)
			lines->lines.items[kept++] = *line;
	}
	lines->dropped_count = lines->lines.count - kept;
	lines->lines.count = kept;
}

void source_lines__free(struct source_lines *lines)
{
	vector_free(&lines->lines);
}
