#include "capture/events/probe_sites.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>

#include "base/cursor.h"
#include "base/guarded_file.h"
#include "base/log.h"
#include "base/suggestions.h"
#include "binary/demangle.h"

enum {
	NOTE_STAPSDT = 3,
	MAX_SITES = 256, /* Each takes a descriptor, and some milliseconds to remove. */
};

struct found_site {
	const char *name, *symbol; /* As it is shown, and as the file has it. */
	struct probe_site site;
	bool is_chooser; /* An IFUNC, which runs once to choose the function that is called. */
};

struct scan {
	Elf *elf;
	void (*take)(const struct found_site *found, void *closure);
	void *closure;
};

/* 0 unless a segment with these permissions holds it. A probe elsewhere would damage data. */
static uint64_t file_offset(Elf *elf, uint64_t address, uint32_t permissions)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & permissions) &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

static void scan_symbols(const struct scan *scan, Elf_Data *data, size_t names)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const int type = GELF_ST_TYPE(symbol.st_info);
		const char *text = elf_strptr(scan->elf, names, symbol.st_name);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !text)
			continue;
		AUTO_FREE char *bare = string_copy_n(text, strcspn(text, "@"));
		/* A compiler's cold part is no way into the function. */
		AUTO_FREE char *shown = strstr(bare, ".cold") ? NULL : demangle(bare, NAME_SHORT);
		const struct found_site found = { shown ?: bare,
						  bare,
						  { file_offset(scan->elf, symbol.st_value, PF_X),
						    0 },
						  type == STT_GNU_IFUNC };

		if (found.site.offset)
			scan->take(&found, scan->closure);
	}
}

static void scan_notes(const struct scan *scan, Elf_Data *data)
{
	GElf_Nhdr note;
	size_t owner, body;

	for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &body));) {
		const char *bytes = data->d_buf;
		struct cursor in = cursor__over(bytes + body, note.n_descsz);

		if (note.n_type != NOTE_STAPSDT || note.n_namesz != sizeof("stapsdt") ||
		    memcmp(bytes + owner, "stapsdt", note.n_namesz) != 0)
			continue;
		const uint64_t address = cursor__u64(&in);

		cursor__u64(&in); /* A base, which only prelinking changed. */
		const uint64_t semaphore = cursor__u64(&in);
		const char *provider = cursor__string(&in), *probe = cursor__string(&in);
		AUTO_FREE char *name = string_format("%s:%s", provider, probe);
		const struct found_site found = {
			.name = name,
			.symbol = probe,
			.site = { file_offset(scan->elf, address, PF_X),
				  semaphore ? file_offset(scan->elf, semaphore, PF_W) : 0 },
		};

		if (!in.failed && found.site.offset)
			scan->take(&found, scan->closure);
	}
}

static int scan_file(const char *path, enum probe_kind kind, struct scan scan)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, NULL);

	if (fd < 0)
		return log_error(
			fd == -EINVAL ? -ENOEXEC : fd,
			"cannot read %s to probe it: %s. Give the path of a program or library; `ldd PROGRAM` shows those of libraries.",
			path, fd == -EINVAL ? "it is not a regular file" : strerror(-fd));
	elf_version(EV_CURRENT);
	scan.elf = elf_begin(fd, ELF_C_READ, NULL);
	const bool is_elf = gelf_getclass(scan.elf) == ELFCLASS64;

	for (Elf_Scn *section = NULL; is_elf && (section = elf_nextscn(scan.elf, section));) {
		GElf_Shdr header = { 0 };

		gelf_getshdr(section, &header);
		if (kind == PROBE_USDT && header.sh_type == SHT_NOTE)
			scan_notes(&scan, elf_getdata(section, NULL));
		if (kind == PROBE_FUNCTION &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			scan_symbols(&scan, elf_getdata(section, NULL), header.sh_link);
	}
	elf_end(scan.elf);
	return is_elf ? 0
		      : log_error(
				-ENOEXEC,
				"cannot probe %s: it is not a 64-bit program or library. For a script, give its interpreter.",
				path);
}

struct search {
	struct event *event;
	struct suggestions nearest;
	bool met_chooser;
};

/* A compiler's copy of a function, such as "parse.isra.0", is called in its place. */
static bool is_called(const char *symbol, const char *name)
{
	const size_t length = strlen(name);

	return strncmp(symbol, name, length) == 0 &&
	       (!symbol[length] || (symbol[length] == '.' && !strstr(symbol + length, ".cold") &&
				    !strstr(symbol + length, ".part")));
}

static void compare(const struct found_site *found, void *closure)
{
	struct search *search = closure;
	struct event *event = search->event;

	if (!is_called(found->symbol, search->nearest.typed) &&
	    !is_called(found->name, search->nearest.typed)) {
		suggestions__consider(&search->nearest, found->name);
		return;
	}
	search->met_chooser |= found->is_chooser;
	vector_for_each(site, &event->sites)
		if (site->offset == found->site.offset)
			return;
	if (event->sites.count <= MAX_SITES)
		vector_push(&event->sites, found->site);
}

int probe_sites_find(struct event *event, const char *file, enum probe_kind kind, const char *name)
{
	struct search search = { .event = event, .nearest.typed = name };

	event->path = guarded_find_program(file);
	int error =
		scan_file(event->path, kind, (struct scan){ .take = compare, .closure = &search });

	if (!error && search.met_chooser)
		error = log_error(
			-EINVAL,
			"%s in %s is an indirect function (IFUNC): it runs once, to choose a version for this processor, so its calls cannot be counted. Probe a function that calls it.",
			name, event->path);
	else if (!error && event->sites.count > MAX_SITES)
		error = log_error(
			-EINVAL,
			"%s is in more than %d places in %s. Give one function's mangled name.",
			name, MAX_SITES, event->path);
	else if (!error && !event->sites.count)
		error = log_error(
			-EINVAL,
			"%s has no %s \"%s\"%s.%s `bpfthr list %s:%s` shows those that it has.",
			event->path, kind == PROBE_USDT ? "USDT probe" : "function", name,
			kind == PROBE_USDT ? "" : ", or it was inlined or stripped",
			suggestions__question(&search.nearest),
			kind == PROBE_USDT ? "usdt" : "uprobe", file);
	suggestions__free(&search.nearest);
	return error;
}

struct listing {
	void (*visit)(const char *name, void *closure);
	void *closure;
};

static void list_site(const struct found_site *found, void *closure)
{
	const struct listing *listing = closure;

	if (!found->is_chooser && !strstr(found->symbol, ".cold"))
		listing->visit(found->name, listing->closure);
}

int probe_sites_visit(const char *file, enum probe_kind kind,
		      void (*visit)(const char *name, void *closure), void *closure)
{
	AUTO_FREE char *path = guarded_find_program(file);

	return scan_file(
		path, kind,
		(struct scan){ .take = list_site, .closure = &(struct listing){ visit, closure } });
}
