#include "push/lanes.h"

struct lanes lanes__cut(struct batch all, struct lane_progress *progress)
{
	struct lanes lanes = { .all = all, .progress = progress };
	VECTOR(size_t) series = { 0 };

	for (struct batch rest = all; rest.count;
	     batch__skip(&rest, batch__first_part(&rest, true).count))
		vector_push(&series, all.count - rest.count);
	vector_push(&series, all.count);
	for (size_t i = 0; i <= PUSH_LANES; i++)
		lanes.starts[i] = series.items[i * (series.count - 1) / PUSH_LANES];
	vector_free(&series);
	return lanes;
}

size_t lanes__list_uploads(const struct lanes *lanes, struct upload uploads[PUSH_LANES])
{
	size_t count = 0;

	for (size_t i = 0; i < PUSH_LANES; i++) {
		const uint64_t first = MAX(lanes->progress[i].next_cell, lanes->starts[i]);
		struct upload upload = { lanes->all,
					 .piece = lanes->progress[i].pieces * PUSH_LANES + i };

		if (first >= lanes->starts[i + 1])
			continue;
		upload.batch.count = lanes->starts[i + 1];
		batch__skip(&upload.batch, first);
		uploads[count++] = upload;
	}
	return count;
}

void lanes__advance(struct lanes *lanes, const struct upload *upload)
{
	struct lane_progress *lane = &lanes->progress[upload->piece % PUSH_LANES];

	lane->next_cell = (size_t)(upload->batch.cells - lanes->all.cells) + upload->cells_done;
	lane->pieces++;
}
