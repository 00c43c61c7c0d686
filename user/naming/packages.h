/* Which of this system's packages has a binary, and how its debug symbols are installed. */
#pragma once

/*
 * Sentences that name the package and the command, on Debian, Ubuntu, Fedora and their relatives.
 * NULL unless a package here has that very build at that path. The caller frees the result.
 */
char *package_advice(const char *path, const char *build_id);
