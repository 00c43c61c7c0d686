/*
 * Finding a binary's debug files: in the debug folders, and in the root of a process that maps it.
 * A path that the binary chose is opened only as that process could open it, and a file is taken
 * only if it is of the same build.
 */
#pragma once

#include "binary/debug_dirs.h"
#include "binary/debug_links.h"
#include "binary/origin.h"

struct debug_search {
	struct debug_dirs *dirs;
	struct origin origin;
	const char *path; /* Of the binary, as the process saw it. */
	bool is_hurried;  /* Samples wait for it, so it lists few files and checksums only small
			     ones. */
};

/* A zeroed one is none. */
struct debug_file {
	struct binary *binary;
	char *path;
	bool in_process_root; /* Keeping it open keeps that filesystem busy. */
};

/* Leaves it zeroed. */
void debug_file__close(struct debug_file *file);

/* The file with the DWARF, or failing that with the symbols. `binary` is NULL where only the build
 * id is known. */
struct debug_file debug_search__file(const struct debug_search *search, const char *build_id,
				     struct binary *binary);
/* `user` is the file that has the link. */
struct debug_file debug_search__supplement(const struct debug_search *search,
					   const struct supplement_link *link,
					   const struct debug_file *user);

/* It takes a reference of its own to keep `candidate`. */
typedef bool debug_file_test(struct binary *candidate, void *closure);

/* Offers the files that may be the split DWARF at `path`, until `accept` takes one. */
void debug_search__split(const struct debug_search *search, const char *path,
			 debug_file_test *accept, void *closure);
