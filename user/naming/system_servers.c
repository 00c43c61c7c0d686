#include "naming/system_servers.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"

#define CERTIFICATES_VARIABLE "DEBUGINFOD_IMA_CERT_PATH"
#define LARGEST_SETTING (64 * KIB)

enum {
	SILENCE_SECONDS = 600
};

static bool adopted_servers, adopted_certificates;

bool debuginfod_has_servers(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";

	return urls[strspn(urls, " ")];
}

char *debuginfod_cache_folder(void)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR) ?: "";
	const char *caches = getenv("XDG_CACHE_HOME") ?: "", *home = getenv("HOME") ?: "/";
	AUTO_FREE char *legacy = string_format("%s/.debuginfod_client_cache", home);

	if (*chosen)
		return string_copy(chosen);
	if (access(legacy, F_OK) == 0)
		return TAKE(legacy);
	return *caches ? string_format("%s/debuginfod_client", caches)
		       : string_format("%s/.cache/debuginfod_client", home);
}

/* It holds the servers that did not answer, and its time says when. */
static char *silence_path(void)
{
	AUTO_FREE char *folder = debuginfod_cache_folder();

	return string_format("%s/bpfthr_silent_servers", folder);
}

static bool were_silent(const char *urls)
{
	AUTO_FREE char *path = silence_path();
	AUTO(buffer__free) struct buffer noted = { 0 };
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, &status);

	return fd >= 0 && labs(time(NULL) - status.st_mtime) < SILENCE_SECONDS &&
	       file_read_all(fd, LARGEST_SETTING, &noted) == 0 &&
	       strcmp(buffer__string(&noted), urls) == 0;
}

void system_servers_note_silence(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!adopted_servers || !urls)
		return;
	AUTO_FREE char *path = silence_path();

	unlink(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd >= 0)
		file_write_all(fd, urls, strlen(urls));
}

/* The lines of all the files that match, but for comments. The caller frees the result. */
static char *join_lines(const char *pattern, const char *separator)
{
	struct buffer joined = { 0 };
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO(buffer__free) struct buffer text = { 0 };

		if (file_read_path(AT_FDCWD, found.gl_pathv[i], LARGEST_SETTING, &text))
			continue;
		for (char *rest = buffer__string(&text), *line; (line = strsep(&rest, "\r\n"));) {
			line += strspn(line, " \t");
			if (*line && *line != '#')
				buffer__format(&joined, "%s%s", joined.size ? separator : "", line);
		}
	}
	globfree(&found);
	return buffer__string(&joined);
}

void system_servers_adopt(void)
{
	if (getenv(DEBUGINFOD_URLS_ENV_VAR))
		return;
	AUTO_FREE char *urls = join_lines("/etc/debuginfod/*.urls", " ");

	if (!*urls)
		return;
	if (were_silent(urls)) {
		log_debug("%s did not answer a moment ago, and is not asked", urls);
		return;
	}
	/* Fedora's setting has downloads checked against these. */
	AUTO_FREE char *certificates = join_lines("/etc/debuginfod/*.certpath", ":");

	adopted_servers = setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true) == 0;
	adopted_certificates = *certificates && !getenv(CERTIFICATES_VARIABLE) &&
			       setenv(CERTIFICATES_VARIABLE, certificates, true) == 0;
}

void system_servers_disown(void)
{
	if (adopted_servers)
		unsetenv(DEBUGINFOD_URLS_ENV_VAR);
	if (adopted_certificates)
		unsetenv(CERTIFICATES_VARIABLE);
}
