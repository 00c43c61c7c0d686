/*
 * The names of one binary's code. Answers are remembered, so a recording that rotates its files
 * reads the DWARF for an address once. For one thread.
 */
#pragma once

#include "naming/name_sources.h"
#include "profile/records.h"

struct module_names;

struct module_names *module_names__new(const char *build_id);
void module_names__free(struct module_names *names);
/* The bytes of memory that it holds, with an allowance for each open file. */
size_t module_names__footprint(const struct module_names *names);

/* As name_sources__open() and name_sources__close(). It may be opened again while it is open. */
void module_names__open(struct module_names *names, struct binary *binary,
			const struct debug_search *search);
void module_names__close(struct module_names *names);

/* The rest is for an open one. */

bool module_names__has_debug_file(const struct module_names *names);
/* The build id to ask debuginfod for, or NULL. Each is given once in ten minutes. */
const char *module_names__next_download(struct module_names *names);
/* Offers what was downloaded, and takes `fd`. */
void module_names__supply(struct module_names *names, int fd, const struct debug_search *search);

/* Valid until the next call. */
struct code_name {
	const struct profile_frame *frames;
	size_t count;
	uint64_t function_start;
	bool is_final; /* DWARF has had its say, or can have none. */
};

/* The best answer that needs no more DWARF to be read. */
struct code_name module_names__find(struct module_names *names, uint64_t address);

/* Its symbol is valid until the names are next opened or supplied. */
struct code_extent module_names__extent(struct module_names *names, uint64_t address);

enum dwarf_kind module_names__dwarf(const struct module_names *names);
/* Makes the answers for the addresses final, if there is DWARF. They may repeat, in any order. */
void module_names__read_dwarf(struct module_names *names, const uint64_t *addresses, size_t count,
			      const struct debug_search *search);
