#include "query/folding.h"

#include "base/text.h"

void trait_finder__free(struct trait_finder *finder)
{
	table__free(&finder->executables);
	table__free(&finder->by_module_and_file);
}

static bool is_executable(struct trait_finder *finder, const char *path)
{
	const struct profile *profile = finder->profile;

	for (; finder->programs_seen < profile->programs.count; finder->programs_seen++)
		table__put(&finder->executables,
			   (uintptr_t)profile->programs.items[finder->programs_seen].exe, 0, true);
	return table__get(&finder->executables, (uintptr_t)path, 0);
}

/* Where systems, compilers and package managers put what they install. */
static bool is_installed_source(const char *path, const char *language)
{
	static const char *const roots[] = {
		"/usr/include/",  "/usr/lib",	       "/usr/share/",	 "/usr/local/include/",
		"/usr/local/lib", "/usr/local/share/", "/usr/local/go/", "/rustc/",
		"node:",	  "System.",	       "Microsoft.", /* Assemblies are known by name
									alone. */
	};
	static const char *const folders[] = {
		"/site-packages/", "/dist-packages/", "/node_modules/", "/gems/",
		"/vendor/",	   "/.cargo/",	      "/pkg/mod/",	"/include/c++/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (text_starts_with(path, roots[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (strstr(path, folders[i]))
			return true;
	AUTO_FREE char *standard_library = string_format("/lib/%s", language);

	return *language && strstr(path, standard_library);
}

static bool is_library(struct trait_finder *finder, const struct profile_module *module,
		       const char *file)
{
	if (module->kind == MODULE_SOURCE)
		return is_installed_source(file, module->language);
	if (module->kind == MODULE_VDSO || *module->language || is_installed_source(file, ""))
		return true;
	return module->kind == MODULE_FILE && !is_executable(finder, module->path) &&
	       (strstr(module->path, "/lib/") || strstr(module->path, "/lib64/") ||
		strstr(module->path, "/lib32/"));
}

static unsigned traits_of(struct trait_finder *finder, const struct profile_module *module,
			  const char *file)
{
	const bool is_source = module->kind == MODULE_SOURCE;
	const char *path = is_source && *file ? file : module->path;
	unsigned traits = TRAIT_CODE;

	if (is_source)
		traits |= TRAIT_LANGUAGE;
	if (profile_module__is_machinery(module))
		traits |= TRAIT_MACHINERY;
	if (module->kind == MODULE_KERNEL)
		traits |= TRAIT_KERNEL;
	else if (is_library(finder, module, is_source ? path : file))
		traits |= TRAIT_LIBRARY;
	if (filter_takes_path(&finder->folding->modules, path))
		traits |= TRAIT_LISTED;
	return traits;
}

unsigned trait_finder__find(struct trait_finder *finder, uint32_t module, const char *file)
{
	uint64_t *known = table__slot(&finder->by_module_and_file, module, (uintptr_t)file);

	*known = *known ?: traits_of(finder, &finder->profile->modules.items[module], file);
	return *known;
}

static bool has_frame(trait_sets present, unsigned with, unsigned without)
{
	for (; present; present &= present - 1) {
		const unsigned traits = __builtin_ctzll(present);

		if ((traits & with) && !(traits & without))
			return true;
	}
	return false;
}

unsigned folding__hidden_traits(const struct folding *folding, trait_sets present)
{
	const struct {
		bool is_wanted;
		unsigned trait, heir;
	} folds[] = {
		{ !folding->keeps_machinery, TRAIT_MACHINERY, TRAIT_LANGUAGE },
		{ folding->kernel, TRAIT_KERNEL, TRAIT_CODE },
		{ folding->modules.count > 0, TRAIT_LISTED, TRAIT_CODE },
		{ folding->libraries, TRAIT_LIBRARY, TRAIT_CODE },
	};
	unsigned hidden = 0;

	for (size_t i = 0; i < ARRAY_SIZE(folds); i++)
		if (folds[i].is_wanted &&
		    has_frame(present, folds[i].heir, hidden | folds[i].trait | TRAIT_KERNEL))
			hidden |= folds[i].trait;
	return hidden;
}
