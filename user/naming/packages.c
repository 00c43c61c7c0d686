#include "naming/packages.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/guarded_file.h"
#include "base/text.h"
#include "binary/elf_layout.h"
#include "naming/system_servers.h"

#define LARGEST_LIST (64 * MIB)

static bool is_installed(const char *path, const char *build_id)
{
	static const char *const places[] = { "/usr/", "/lib", "/bin/", "/sbin/", "/opt/" };
	AUTO(elf_layout__free) struct elf_layout layout = { 0 };
	bool is_in_place = false;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		is_in_place |= text_starts_with(path, places[i]);
	if (!is_in_place || !*build_id || strchr(path, '\n'))
		return false;
	AUTO_CLOSE int fd = guarded_open(AT_FDCWD, path, 0, NULL);

	return fd >= 0 && elf_layout__read(&layout, fd) == 0 &&
	       strcmp(layout.build_id, build_id) == 0;
}

/* A value of os-release(5), or "". The caller frees it. */
static char *system_fact(const char *key)
{
	AUTO(buffer__free) struct buffer text = { 0 };
	AUTO_FREE char *start = string_format("\n%s=", key);

	buffer__add_string(&text, "\n");
	if (file_read_path(AT_FDCWD, "/etc/os-release", MIB, &text))
		file_read_path(AT_FDCWD, "/usr/lib/os-release", MIB, &text);
	const char *value = strstr(buffer__string(&text), start);

	value = value ? value + strlen(start) : "";
	value += strspn(value, "\"'");
	return string_copy_n(value, strcspn(value, "\"'\n"));
}

/* `dpkg-query --search` reads the same lists, but takes several times as long. */
static char *dpkg_owner(const char *path)
{
	AUTO_FREE char *line = string_format("\n%s\n", path);
	/* A package may list /lib/x for what is found at /usr/lib/x. */
	AUTO_FREE char *unmerged = text_starts_with(path, "/usr/")
					   ? string_format("\n%s\n", path + strlen("/usr"))
					   : NULL;
	AUTO(buffer__free) struct buffer list = { 0 };
	glob_t lists = { 0 };
	char *owner = NULL;

	glob("/var/lib/dpkg/info/*.list", GLOB_NOSORT, NULL, &lists);
	for (size_t i = 0; !owner && i < lists.gl_pathc; i++) {
		const char *name = basename(lists.gl_pathv[i]);
		/* These are root's, and too many to open with the usual care. */
		AUTO_CLOSE int fd = open(lists.gl_pathv[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		list.size = 0;
		file_read_all(fd, LARGEST_LIST, &list);
		if (strstr(buffer__string(&list), line) ||
		    (unmerged && strstr(buffer__string(&list), unmerged)))
			owner = string_copy_n(name, strlen(name) - strlen(".list"));
	}
	globfree(&lists);
	if (owner)
		*strchrnul(owner, ':') = 0; /* Its architecture. */
	return owner;
}

static char *rpm_owner(const char *path)
{
	const char *const words[] = { "rpm", "-qf", "--queryformat", "%{NAME}\\n", path, NULL };
	AUTO(buffer__free) struct buffer answer = { 0 };
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	const int error = posix_spawnp(&pid, *words, &actions, NULL, (char **)words, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	file_read_all(ends[0], KIB, &answer);
	close(ends[0]);
	if (error || waitpid(pid, &status, 0) != pid || status || !answer.size)
		return NULL;
	return string_copy_n(buffer__string(&answer), strcspn(buffer__string(&answer), "\n"));
}

/* The few whose symbols are in the ordinary archive; else NULL. */
static char *classic_debug_package(const char *package)
{
	const char *python = package + (text_starts_with(package, "lib") ? strlen("lib") : 0);

	if (strcmp(package, "libc6") == 0)
		return string_copy("libc6-dbg");
	if (fnmatch("python3.[0-9]*", python, 0) == 0)
		return string_format("%.*s-dbg", (int)strcspn(python, "-"), python);
	return NULL;
}

static void add_apt_command(struct buffer *advice, const char *package, bool is_ubuntu)
{
	AUTO_FREE char *classic = classic_debug_package(package);
	AUTO_FREE char *release = system_fact(is_ubuntu ? "UBUNTU_CODENAME" : "VERSION_CODENAME");
	const char *suite = *release ? release : "RELEASE";

	if (classic)
		buffer__format(advice, "`sudo apt install %s`", classic);
	else if (is_ubuntu)
		buffer__format(
			advice,
			"`sudo apt install %s-dbgsym`, which needs ubuntu-dbgsym-keyring and the apt source `deb http://ddebs.ubuntu.com %s main universe`",
			package, suite);
	else
		buffer__format(
			advice,
			"`sudo apt install %s-dbgsym`, which needs the apt source `deb http://deb.debian.org/debian-debug %s-debug main`",
			package, suite);
}

static const char *public_server(const char *system)
{
	if (strcmp(system, "debian") == 0)
		return "https://debuginfod.debian.net";
	if (strcmp(system, "ubuntu") == 0)
		return "https://debuginfod.ubuntu.com";
	return strcmp(system, "fedora") == 0 ? "https://debuginfod.fedoraproject.org" : NULL;
}

char *package_advice(const char *path, const char *build_id)
{
	if (!is_installed(path, build_id))
		return NULL;
	AUTO_FREE char *system = system_fact("ID"), *relatives = system_fact("ID_LIKE");
	AUTO_FREE char *family = string_format("%s %s", system, relatives);
	const bool is_ubuntu = strstr(family, "ubuntu");
	const bool has_apt = is_ubuntu || strstr(family, "debian");
	AUTO_FREE char *package = has_apt		     ? dpkg_owner(path)
				  : strstr(family, "fedora") ? rpm_owner(path)
							     : NULL;
	struct buffer advice = { 0 };

	if (!package)
		return NULL;
	buffer__format(&advice, "Install the debug symbols of the package %s with ", package);
	if (has_apt)
		add_apt_command(&advice, package, is_ubuntu);
	else
		buffer__format(&advice, "`sudo dnf debuginfo-install %s`", package);
	buffer__add_string(&advice, ".");
	if (public_server(system) && !debuginfod_has_servers())
		buffer__format(&advice, " Or read with DEBUGINFOD_URLS=%s.", public_server(system));
	return buffer__string(&advice);
}
