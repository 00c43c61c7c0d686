#include "naming/name_batch.h"

struct name_batch *name_batch__new(const struct name_request *request, uint64_t epoch)
{
	struct name_batch *batch = NEW(struct name_batch);

	*batch = (struct name_batch){ .writer = request->writer,
				      .binary = binary__get(request->binary),
				      .path = string_copy(request->path),
				      .origin = request->origin,
				      .epoch = epoch };
	file_root__get(batch->origin.root);
	return batch;
}

void name_batch__free(struct name_batch *batch)
{
	binary__put(batch->binary);
	file_root__put(batch->origin.root);
	vector_free(&batch->locations);
	free(batch->path);
	free(batch);
}
