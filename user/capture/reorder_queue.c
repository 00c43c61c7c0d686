#include "capture/reorder_queue.h"

struct happening *reorder_queue__add(struct reorder_queue *queue, enum happening_kind kind,
				     uint64_t time, const char *text, size_t text_size)
{
	struct happening *happening = memory_resize(NULL, 1, sizeof(*happening) + text_size + 1);

	happening->kind = kind;
	happening->time = time;
	happening->arrival = queue->arrivals++;
	if (text_size)
		memcpy(happening->text, text, text_size);
	happening->text[text_size] = 0;
	vector_push(&queue->waiting, happening);
	return happening;
}

static int by_time(const void *left, const void *right)
{
	const struct happening *one = *(struct happening *const *)left;
	const struct happening *other = *(struct happening *const *)right;

	return COMPARE(one->time, other->time) ?: COMPARE(one->arrival, other->arrival);
}

void reorder_queue__play(struct reorder_queue *queue, uint64_t horizon,
			 void (*take)(void *closure, const struct happening *happening),
			 void *closure)
{
	size_t kept = 0;

	vector_sort(&queue->waiting, by_time);
	vector_for_each(happening, &queue->waiting) {
		if ((*happening)->time > horizon) {
			queue->waiting.items[kept++] = *happening;
			continue;
		}
		take(closure, *happening);
		free(*happening);
	}
	queue->waiting.count = kept;
}

void reorder_queue__free(struct reorder_queue *queue)
{
	vector_for_each(happening, &queue->waiting)
		free(*happening);
	vector_free(&queue->waiting);
}
