/* Where containerd keeps what it knows. A task's bundle is at TASKS/NAMESPACE/ID in its state. */
#pragma once

#include "container/container.h"
#include "container/places.h"

#define CONTAINERD_TASKS "io.containerd.runtime.v2.task"

/* Outside Kubernetes only the database knows the image. Returns -EAGAIN if that was too busy. */
int containerd_read_image(const struct places *places, const char *namespace, const char *id,
			  struct container *container);
