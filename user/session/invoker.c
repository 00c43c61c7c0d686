#include "session/invoker.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

static bool id_from_environment(const char *name, uint64_t *id)
{
	return units_parse_count(getenv(name) ?: "", id) && *id < UINT32_MAX;
}

bool invoker__find(struct invoker *invoker)
{
	uint64_t uid, gid;

	if (geteuid() != 0 || !id_from_environment("SUDO_UID", &uid) || !uid ||
	    !id_from_environment("SUDO_GID", &gid))
		return false;
	*invoker = (struct invoker){ uid, gid, getenv("SUDO_USER") ?: getenv("SUDO_UID") };
	return true;
}

int invoker__become(const struct invoker *invoker)
{
	const struct passwd *account = getpwuid(invoker->uid);

	if (account && (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
			setenv("LOGNAME", account->pw_name, 1)))
		return -errno;
	if ((account ? initgroups(account->pw_name, invoker->gid) : setgroups(1, &invoker->gid)) ||
	    setgid(invoker->gid) || setuid(invoker->uid))
		return -errno;
	return 0;
}
