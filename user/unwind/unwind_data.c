#include "unwind/unwind_data.h"

#include <pthread.h>

#include "base/vector.h"
#include "binary/contents.h"
#include "binary/exports.h"

/* A binary's readers that no thread is using. */
struct shelf {
	VECTOR(struct unwind_data *) idle;
};

/* For all shelves, as it is held only to take from one or put back. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void shelf__free(void *pointer)
{
	struct shelf *shelf = pointer;

	vector_for_each(data, &shelf->idle) {
		cfi__free((*data)->cfi);
		go_table__free((*data)->go);
		free(*data);
	}
	vector_free(&shelf->idle);
	free(shelf);
}

static bool has_v8(struct binary *binary)
{
	const struct exports exports = exports__of(binary);
	struct elf_symbol symbol;

	return exports__find(&exports, "v8dbg_off_fp_function", &symbol);
}

struct unwind_data *unwind_data__borrow(struct binary *binary)
{
	pthread_mutex_lock(&lock);
	if (!binary__attachment(binary))
		binary__attach(binary, NEW(struct shelf), shelf__free);
	struct shelf *shelf = binary__attachment(binary);
	struct unwind_data *data =
		shelf->idle.count ? shelf->idle.items[--shelf->idle.count] : NULL;

	pthread_mutex_unlock(&lock);
	if (!data) {
		data = NEW(struct unwind_data);
		*data = (struct unwind_data){ cfi__new(binary), NULL, shelf, true, has_v8(binary) };
	}
	if (data->may_be_go) {
		const unsigned stalls = binary__stalls(binary);

		data->go = go_table__open(binary);
		data->may_be_go = binary__stalls(binary) != stalls;
		if (data->may_be_go)
			go_table__free(TAKE(data->go));
	}
	return data;
}

void unwind_data__give_back(struct unwind_data **data)
{
	pthread_mutex_lock(&lock);
	vector_push(&(*data)->shelf->idle, *data);
	pthread_mutex_unlock(&lock);
}
