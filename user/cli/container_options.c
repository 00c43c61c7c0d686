#include "cli/container_options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/log.h"

/* Indexed by the kind of state. */
static const struct option_spec specs[] = {
	[STATE_DOCKER] = { "docker-root", 0, "DIR", "dockerd's --data-root" },
	[STATE_CONTAINERD_ROOT] = { "containerd-root", 0, "DIR", "containerd's --root" },
	[STATE_CONTAINERD_STATE] = { "containerd-state", 0, "DIR", "containerd's --state" },
	[STATE_STORAGE] = { "storage-root", 0, "DIR", "Podman's or CRI-O's --root" },
	[STATE_RUNC] = { "runc-root", 0, "DIR", "runc's or crun's --root" },
	[STATE_KIND_COUNT] = { "host-root", 0, "DIR",
			       "Where the host's / is mounted, when bpfthr runs in a container" },
	{ 0 },
};

const struct option_group container_options = { "Container state in unusual places", specs };

static int check_folder(const char *option, const char *folder)
{
	struct stat status;
	const int error = stat(folder, &status) != 0 ? errno
			  : S_ISDIR(status.st_mode)  ? 0
						     : ENOTDIR;

	if (!error)
		return 0;
	return log_error(-error, "cannot use --%s %s: %s. Give a folder that exists.", option,
			 folder, strerror(error));
}

int container_options_resolver(const struct arguments *arguments,
			       struct container_resolver **resolver)
{
	struct container_roots roots = { .host = arguments__text(arguments, "host-root", NULL) };
	int error = roots.host ? check_folder("host-root", roots.host) : 0;

	for (int kind = 0; kind < STATE_KIND_COUNT; kind++) {
		struct string_list folders = { 0 };

		arguments__texts(arguments, specs[kind].name, &folders);
		vector_for_each(folder, &folders) {
			error = error ?: check_folder(specs[kind].name, *folder);
			vector_push(&roots.extra[kind], *folder);
		}
		vector_free(&folders);
	}
	if (!error)
		*resolver = container_resolver__new(&roots);
	for (int kind = 0; kind < STATE_KIND_COUNT; kind++)
		vector_free(&roots.extra[kind]);
	return error;
}
