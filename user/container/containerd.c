#include "container/containerd.h"

#include <errno.h>

#include "container/bolt.h"
#include "container/state_file.h"

int containerd_read_image(const struct places *places, const char *namespace, const char *id,
			  struct container *container)
{
	const char *const keys[] = { "v1", namespace, "containers", id, "image", NULL };

	vector_for_each(place, &places->all) {
		if (place->kind != STATE_CONTAINERD_ROOT ||
		    *container__get(container, CONTAINER_IMAGE))
			continue;
		AUTO_CLOSE int fd =
			state_file_open(place->folder, "io.containerd.metadata.v1.bolt/meta.db");
		AUTO(buffer__free) struct buffer image = { 0 };

		if (fd >= 0 && bolt_get(fd, keys, &image) == -EAGAIN)
			return -EAGAIN;
		container__offer(container, CONTAINER_IMAGE, buffer__string(&image));
	}
	return 0;
}
