/* Growable arrays. A zeroed vector is empty; growing one moves its items. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VECTOR(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

static inline void *vector_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(wanted, MAX(2 * *capacity, 4));
	return memory_resize(items, *capacity, item_size);
}

#define vector_reserve(vector, wanted)                                                  \
	((vector)->items = vector_grown((vector)->items, &(vector)->capacity, (wanted), \
					sizeof(__typeof__(*(vector)->items))))

#define vector_push(vector, ...)                                      \
	do {                                                          \
		__typeof__(*(vector)->items) pushed_ = (__VA_ARGS__); \
		vector_reserve((vector), (vector)->count + 1);        \
		(vector)->items[(vector)->count++] = pushed_;         \
	} while (0)

/* Added items are zeroed. */
#define vector_resize(vector, wanted)                                         \
	do {                                                                  \
		const size_t wanted_ = (wanted);                              \
		vector_reserve((vector), wanted_);                            \
		if (wanted_ > (vector)->count)                                \
			memset((vector)->items + (vector)->count, 0,          \
			       (wanted_ - (vector)->count) *                  \
				       sizeof(__typeof__(*(vector)->items))); \
		(vector)->count = wanted_;                                    \
	} while (0)

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                              \
	((vector)->count ? qsort((vector)->items, (vector)->count,                \
				 sizeof(__typeof__(*(vector)->items)), (compare)) \
			 : (void)0)

/* Leaves it empty and usable. */
#define vector_free(vector) (free((vector)->items), (void)memset((vector), 0, sizeof(*(vector))))

/* `item` is declared as a pointer to each item in turn. */
#define vector_for_each(item, vector)                              \
	for (__typeof__(&*(vector)->items) item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)
