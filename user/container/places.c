#include "container/places.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

struct usual_place {
	enum state_kind kind;
	const char *folder;
};

static const struct usual_place system_places[] = {
	{ STATE_DOCKER, "/var/lib/docker" },
	{ STATE_DOCKER, "/var/snap/docker/common/var-lib-docker" },
	{ STATE_STORAGE, "/var/lib/containers/storage" },
	{ STATE_CONTAINERD_STATE, "/run/containerd" },
	{ STATE_CONTAINERD_STATE, "/run/k3s/containerd" }, /* RKE2's too. */
	{ STATE_CONTAINERD_STATE, "/run/k0s/containerd" },
	{ STATE_CONTAINERD_STATE, "/var/snap/microk8s/common/run/containerd" },
	{ STATE_CONTAINERD_ROOT, "/var/lib/containerd" },
	{ STATE_CONTAINERD_ROOT, "/var/lib/rancher/k3s/agent/containerd" },
	{ STATE_CONTAINERD_ROOT, "/var/lib/rancher/rke2/agent/containerd" },
	{ STATE_CONTAINERD_ROOT, "/var/lib/k0s/containerd" },
	{ STATE_CONTAINERD_ROOT, "/var/snap/microk8s/common/var/lib/containerd" },
	{ STATE_RUNC, "/run/runc" },
	{ STATE_RUNC, "/run/crun" },
};

static const struct usual_place home_places[] = {
	{ STATE_DOCKER, "/.local/share/docker" },
	{ STATE_STORAGE, "/.local/share/containers/storage" },
};

static void add_usual(struct places *places, const char *root, const struct usual_place *usual,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		vector_push(&places->all,
			    (struct place){ usual[i].kind,
					    string_format("%s%s", root, usual[i].folder) });
}

/* In a container that shares the host's pid namespace, process 1 has the host's root. */
static bool init_has_another_root(void)
{
	struct stat own, init;

	return stat("/", &own) == 0 && stat("/proc/1/root/", &init) == 0 &&
	       (own.st_dev != init.st_dev || own.st_ino != init.st_ino);
}

void places__init(struct places *places, const struct container_roots *roots)
{
	const bool through_init = !roots->host && init_has_another_root();

	*places = (struct places){ 0 };
	places->host = string_copy(through_init ? "/proc/1/root" : roots->host ?: "");
	for (int kind = 0; kind < STATE_KIND_COUNT; kind++)
		vector_for_each(folder, &roots->extra[kind])
			vector_push(&places->all, (struct place){ kind, string_copy(*folder) });
	if (through_init)
		add_usual(places, "", system_places, ARRAY_SIZE(system_places));
	add_usual(places, places->host, system_places, ARRAY_SIZE(system_places));
}

void places__init_user(struct places *places, const struct places *system, uint32_t uid)
{
	/* getpwuid could wait for a directory server, and would not know the host's users. */
	AUTO_FREE char *path = string_format("%s/etc/passwd", system->host);
	FILE *users = fopen(path, "re");
	struct passwd storage, *user;
	char strings[4096];

	*places = (struct places){ 0 };
	if (!users)
		return;
	while (fgetpwent_r(users, &storage, strings, sizeof(strings), &user) == 0) {
		if (user->pw_uid != uid || !user->pw_dir)
			continue;
		AUTO_FREE char *home = string_format("%s%s", system->host, user->pw_dir);

		add_usual(places, home, home_places, ARRAY_SIZE(home_places));
		break;
	}
	fclose(users);
}

void places__free(struct places *places)
{
	vector_for_each(place, &places->all)
		free(place->folder);
	vector_free(&places->all);
	free(places->host);
}
