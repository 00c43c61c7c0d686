#include "capture/timeline.h"

struct happening *timeline__add(struct timeline *timeline, enum happening_kind kind, uint64_t time,
				const char *text, size_t text_size)
{
	struct happening *happening = memory_resize(NULL, 1, sizeof(*happening) + text_size + 1);

	happening->kind = kind;
	happening->time = time;
	happening->arrival = timeline->arrivals++;
	if (text_size)
		memcpy(happening->text, text, text_size);
	happening->text[text_size] = 0;
	vector_push(&timeline->waiting, happening);
	return happening;
}

static int by_time(const void *left, const void *right)
{
	const struct happening *one = *(struct happening *const *)left;
	const struct happening *other = *(struct happening *const *)right;

	return COMPARE(one->time, other->time) ?: COMPARE(one->arrival, other->arrival);
}

void timeline__play(struct timeline *timeline, uint64_t horizon,
		    void (*take)(void *closure, const struct happening *happening), void *closure)
{
	size_t kept = 0;

	vector_sort(&timeline->waiting, by_time);
	vector_for_each(happening, &timeline->waiting) {
		if ((*happening)->time > horizon) {
			timeline->waiting.items[kept++] = *happening;
			continue;
		}
		take(closure, *happening);
		free(*happening);
	}
	timeline->waiting.count = kept;
}

void timeline__free(struct timeline *timeline)
{
	vector_for_each(happening, &timeline->waiting)
		free(*happening);
	vector_free(&timeline->waiting);
}
