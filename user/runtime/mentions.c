#include "runtime/mentions.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/guarded_file.h"
#include "runtime/runtime.h"

#define FILE_BEGINNING (64 * KIB) /* A program's libraries are listed there. */

enum {
	MOST_FILES = 4
};

/* "libpython3" has the word "python", and "inode" does not have "node". */
static bool has_word(const char *text, size_t size, const char *word)
{
	const size_t length = strlen(word), prefix = strlen("lib");

	for (const char *at = text; (at = memmem(at, text + size - at, word, length)); at++) {
		const bool is_library =
			at >= text + prefix && memcmp(at - prefix, "lib", prefix) == 0;

		if (at == text || is_library || !(isalnum((unsigned char)at[-1]) || at[-1] == '_'))
			return true;
	}
	return false;
}

static uint32_t mentioned_in(const char *text, size_t size)
{
	uint32_t found = 0;

	for (size_t id = 0; runtime_at(id); id++)
		found |= has_word(text, size, runtime_at(id)->program) << id;
	return found;
}

static uint32_t mentioned_in_file(const char *path)
{
	struct stat status;
	AUTO_CLOSE int fd = guarded_open(AT_FDCWD, path, 0, &status);
	const size_t size = fd < 0 ? 0 : MIN((size_t)status.st_size, FILE_BEGINNING);
	AUTO_FREE char *text = memory_new(size + 1, 1);

	return size && file_read_at(fd, 0, text, size) == 0 ? mentioned_in(text, size) : 0;
}

uint32_t runtimes_mentioned_by(char *const *command)
{
	uint32_t found = 0;

	for (size_t i = 0; command[i]; i++)
		found |= mentioned_in(command[i], strlen(command[i]));
	for (size_t i = 0; command[i] && i < MOST_FILES; i++) {
		AUTO_FREE char *path = guarded_find_program(command[i]);

		found |= mentioned_in_file(path);
	}
	return found;
}
