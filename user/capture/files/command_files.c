#include "capture/files/command_files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <libgen.h>
#include <limits.h>

#include "base/guarded_file.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "binary/elf_tables.h"

enum {
	MOST_WORDS = 64,
	LONGEST_FIRST_LINE = 256,
	MOST_DYNAMIC_ENTRIES = 256
};

struct search {
	command_file_visitor *visit;
	void *closure;
	struct buffer library_folders; /* With colons between them. */
	struct string_pool preloads;   /* The libraries that earlier words have named. */
	struct binary *program;
	size_t word_count;
};

/* The path of the first such file in the folders, or NULL. The caller frees it. */
static char *find_in(const char *folders, const char *name)
{
	AUTO_FREE char *copy = string_copy(folders);
	struct stat status;

	if (strchr(name, '/'))
		return string_copy(name);
	for (char *rest = copy, *folder; *name && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = string_format("%s/%s", folder, name);

		if (*folder && guarded_stat_path(path, 0, &status) == 0 && S_ISREG(status.st_mode))
			return TAKE(path);
	}
	return NULL;
}

static void visit_library(const struct search *search, const char *folders, const char *name)
{
	AUTO_FREE char *path = find_in(folders, name);
	AUTO_CLOSE int fd = path ? guarded_open(AT_FDCWD, path, 0, NULL) : -1;

	if (fd >= 0)
		search->visit(search->closure, fd, path, search->program);
}

static void add_run_path(struct buffer *folders, const char *run_path, const char *program)
{
	AUTO_FREE char *real = guarded_real_path(program);
	const char *origin = real ? dirname(real) : ".";

	for (const char *mark; (mark = strstr(run_path, "$ORIGIN"));
	     run_path = mark + strlen("$ORIGIN"))
		buffer__format(folders, "%.*s%s", (int)(mark - run_path), run_path, origin);
	buffer__format(folders, "%s:", run_path);
}

/* Only those that the program names itself, as it must an allocator, and does its runtime. */
static void visit_needed(struct search *search, struct binary *binary, const char *path)
{
	const struct elf_layout *layout = binary__layout(binary);
	const struct elf_section *section = elf_layout__section(layout, ".dynamic");

	if (!section || !layout->is_64_bit)
		return;
	struct section_reader *entries = section_reader__new(binary, section);
	struct section_reader *names =
		section_reader__new(binary, elf_section__linked(layout, section));
	AUTO(buffer__free) struct buffer folders = { 0 };
	VECTOR(char *) needed = { 0 };
	uint64_t tag, value;

	for (size_t at = 0;
	     at < MOST_DYNAMIC_ENTRIES * sizeof(Elf64_Dyn) &&
	     section_reader__number(entries, at, sizeof(tag), &tag) && tag &&
	     section_reader__number(entries, at + sizeof(tag), sizeof(value), &value);
	     at += sizeof(Elf64_Dyn)) {
		const char *text = tag == DT_NEEDED || tag == DT_RUNPATH || tag == DT_RPATH
					   ? section_reader__string(names, value)
					   : NULL;

		if (!text || strlen(text) > PATH_MAX)
			continue;
		if (tag == DT_NEEDED)
			vector_push(&needed, string_copy(text));
		else if (folders.size < PATH_MAX)
			add_run_path(&folders, text, path);
	}
	buffer__add_string(&folders, buffer__string(&search->library_folders));
	vector_for_each(name, &needed) {
		visit_library(search, buffer__string(&folders), *name);
		free(*name);
	}
	vector_free(&needed);
	section_reader__free(entries);
	section_reader__free(names);
}

static void visit_words(struct search *search, const char *text);

static void visit_interpreter(struct search *search, int fd, size_t size)
{
	char line[LONGEST_FIRST_LINE] = "";

	if (file_read_at(fd, 0, line, MIN(size, sizeof(line) - 1)) || !text_starts_with(line, "#!"))
		return;
	line[strcspn(line, "\n")] = 0;
	visit_words(search, line + strlen("#!"));
}

static void visit_program(struct search *search, const char *word)
{
	AUTO_FREE char *path = find_in(getenv("PATH") ?: "", word)
				       ?: find_in(buffer__string(&search->library_folders), word);
	struct stat status;
	AUTO_CLOSE int fd = guarded_open(AT_FDCWD, path ?: word, 0, &status);
	struct binary *binary = NULL;
	char loader[PATH_MAX] = "";

	if (fd < 0)
		return;
	if (binary__open(fcntl(fd, F_DUPFD_CLOEXEC, 0), &binary)) {
		visit_interpreter(search, fd, status.st_size);
		return;
	}
	search->program = binary;
	search->visit(search->closure, fd, path ?: word, binary);
	const struct elf_segment *segment = elf_layout__segment(binary__layout(binary), PT_INTERP);

	/* musl's loader is its whole library. */
	if (segment && segment->size < sizeof(loader) &&
	    binary__read(binary, segment->offset, loader, segment->size) == 0)
		visit_library(search, "", loader);
	if (segment)
		vector_for_each(preload, &search->preloads.strings)
			visit_library(search, "", *preload);
	else if (path && strstr(word, ".so"))
		string_pool__intern(&search->preloads, path);
	visit_needed(search, binary, path ?: word);
	binary__put(TAKE(search->program));
}

/* Any word may be a program or a library, as in `env LD_PRELOAD=x.so sh -c 'a | b'`. */
static void visit_words(struct search *search, const char *text)
{
	AUTO_FREE char *copy = string_copy(text);

	for (char *rest = copy, *word;
	     search->word_count < MOST_WORDS && (word = strsep(&rest, " =:;&|'\"\n"));)
		if (*word && *word != '-' && ++search->word_count)
			visit_program(search, word);
}

void command_files_visit(char *const *command, command_file_visitor *visit, void *closure)
{
	struct search search = { .visit = visit, .closure = closure };
	Dl_info own = { 0 };

	dladdr(gnu_get_libc_version(), &own);
	AUTO_FREE char *libc = string_copy(own.dli_fname ?: "");

	visit_library(&search, "", libc);
	buffer__format(&search.library_folders, "%s:/usr/local/lib:%s:/usr/lib",
		       getenv("LD_LIBRARY_PATH") ?: "", dirname(libc));
	visit_words(&search, getenv("LD_PRELOAD") ?: "");
	visit_program(&search, command[0]);
	while (*++command)
		visit_words(&search, *command);
	string_pool__free(&search.preloads);
	buffer__free(&search.library_folders);
}
