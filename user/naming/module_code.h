/* The code of one of a profile's modules, from a file of the very build that was recorded. */
#pragma once

#include "binary/disassembler.h"
#include "naming/module_names.h"
#include "profile/profile.h"

/* Both lists end with NULL, and may be NULL. */
struct code_search {
	const char *const *debug_dirs, *const *source_dirs;
	/* Besides the recorded path, tries running processes' roots, those folders and debuginfod.
	 */
	bool is_thorough;
};

struct module_code;

/* NULL if it cannot be had, and then `problem` says why, after the module's name. */
struct module_code *module_code__open(const struct profile *profile, uint32_t module,
				      const struct code_search *search, const char **problem);
/* Accepts NULL. */
void module_code__free(struct module_code *code);

typedef VECTOR(struct instruction) instruction_list;

/* Appends the instructions of the function that holds `address`, in so far as they are not before
 * `from`. None if its bounds are unknown, or it is larger than a mebibyte. */
void module_code__decode(struct module_code *code, uint64_t address, uint64_t from,
			 instruction_list *instructions);
/* Reads the DWARF for all of them in one pass, so that module_code__name() is exact and quick. */
void module_code__prepare(struct module_code *code, const instruction_list *instructions);
/* Valid until the next call. */
struct code_name module_code__name(struct module_code *code, uint64_t address);

struct destination {
	const char *symbol; /* NULL if it has no name. It lives as long as the code. */
	uint64_t offset;
};

/* Where a jump or a call goes. */
struct destination module_code__destination(struct module_code *code,
					    const struct instruction *instruction);
