/* The instructions of an annotation. */
#include <inttypes.h>

#include "query/annotation.h"
#include "query/words.h"

enum {
	MOST_INSTRUCTIONS = 1 << 19
};

/* The sites of one module, and the functions that they are in. */
struct listing {
	struct annotation *annotation;
	struct module_code *code;
	const struct annotated_site *sites, *end;
	instruction_list decoded;
	VECTOR(bool)
	is_own; /* For each: its function is the annotated one, not one that inlined it. */
	struct table shown_names; /* By the code's symbols. */
};

static const char *shown_name(struct listing *listing, const char *symbol)
{
	const char *name = table__get_pointer(&listing->shown_names, (uintptr_t)symbol, 0);

	if (name)
		return name;
	AUTO_FREE char *readable = demangle(symbol, listing->annotation->query->names);

	name = string_pool__keep(&listing->annotation->strings,
				 readable && *readable ? readable : symbol);
	table__put_pointer(&listing->shown_names, (uintptr_t)symbol, 0, name);
	return name;
}

static void decode_functions(struct listing *listing)
{
	const size_t before = listing->annotation->instructions.count;
	uint64_t covered = 0;

	for (const struct annotated_site *site = listing->sites; site < listing->end; site++) {
		if (site->address < covered || before + listing->decoded.count >= MOST_INSTRUCTIONS)
			continue;
		module_code__decode(listing->code, site->address, covered, &listing->decoded);
		while (listing->is_own.count < listing->decoded.count)
			vector_push(&listing->is_own, !site->is_inlined);
		if (listing->decoded.count)
			covered = vector_last(&listing->decoded)->address +
				  vector_last(&listing->decoded)->size;
	}
	module_code__prepare(listing->code, &listing->decoded);
}

/* The number of an instruction's innermost line; 0 if it has none within the function. */
static uint32_t line_at(struct listing *listing, uint64_t address, bool is_own)
{
	struct annotation *annotation = listing->annotation;
	const struct code_name name = module_code__name(listing->code, address);
	uint32_t number = 0;

	for (size_t i = name.count; i-- > 0;) {
		const struct profile_frame *frame = &name.frames[i];
		const char *function = is_own && !number ? annotation->function
							 : shown_name(listing, frame->symbol);

		if (number || strcmp(function, annotation->function) == 0)
			number = annotation__line(
				annotation, (struct annotated_line){
						    function, frame->file, frame->line,
						    listing->sites->module, .caller = number });
	}
	return number;
}

static const char *destination_of(struct listing *listing, const struct instruction *instruction)
{
	const struct destination destination = module_code__destination(listing->code, instruction);

	if (!destination.symbol)
		return NULL;
	const char *name = shown_name(listing, destination.symbol);
	AUTO_FREE char *within = string_format("%s+0x%" PRIx64, name, destination.offset);

	return destination.offset ? string_pool__keep(&listing->annotation->strings, within) : name;
}

static void add_undecoded(struct annotation *annotation, const struct annotated_site *site)
{
	vector_push(&annotation->instructions,
		    (struct annotated_instruction){ site->module, site->line, site->address,
						    .self = site->self, .total = site->total,
						    .heat = site->heat });
}

/* A caller's address is the last byte of its call, so a site goes to the instruction that holds it.
 * Gives the first site that is left. */
static const struct annotated_site *add_decoded(struct listing *listing)
{
	struct annotation *annotation = listing->annotation;
	AUTO(table__free) struct table targets = { 0 };
	const struct annotated_site *site = listing->sites;
	const struct instruction *previous = NULL;

	vector_for_each(decoded, &listing->decoded)
		table__put(&targets, decoded->target, 0, true);
	vector_for_each(decoded, &listing->decoded) {
		const bool is_own = listing->is_own.items[decoded - listing->decoded.items];
		struct annotated_instruction made = { listing->sites->module,
						      line_at(listing, decoded->address, is_own),
						      .address = decoded->address };

		for (; site < listing->end && site->address < decoded->address; site++)
			add_undecoded(annotation, site);
		for (; site < listing->end && site->address - decoded->address < decoded->size;
		     site++) {
			amount__add(&made.self, site->self);
			amount__add(&made.total, site->total);
			made.heat += site->heat;
			made.line = site->line;
		}
		if (!is_own && !made.line)
			continue;
		made.text = string_pool__keep(&annotation->strings, decoded->text);
		made.target = decoded->target;
		made.destination = destination_of(listing, decoded);
		made.is_jumped_to = table__get(&targets, decoded->address, 0);
		made.follows = previous && previous->address + previous->size == decoded->address;
		made.is_run_into = made.follows && previous->flow != FLOW_AWAY;
		vector_push(&annotation->instructions, made);
		previous = decoded;
	}
	return site;
}

static const char *why_no_file(const struct profile_module *module)
{
	switch (module->kind) {
	case MODULE_KERNEL:
	case MODULE_VDSO:
		return "is the kernel's, whose code is not read";
	case MODULE_JIT:
		return "was generated as the program ran, and its code is not kept";
	case MODULE_SOURCE:
		return "is run by its language's runtime, and has only lines";
	default:
		return "is no known file";
	}
}

static void add_module(struct listing *listing, const struct annotation_options *options)
{
	struct annotation *annotation = listing->annotation;
	const struct profile *profile = annotation->query->profile;
	const struct profile_module *module = &profile->modules.items[listing->sites->module];
	const struct annotated_site *rest = listing->sites;
	const char *problem = why_no_file(module);

	if (module->kind == MODULE_FILE)
		listing->code = module_code__open(
			profile, listing->sites->module,
			&(struct code_search){ options->debug_dirs, options->source_dirs,
					       options->wants_instructions },
			&problem);
	if (listing->code) {
		decode_functions(listing);
		rest = add_decoded(listing);
		problem = listing->decoded.count
				  ? NULL
				  : "does not tell where the function ends, or it is over 1 MiB";
	}
	if (!options->wants_instructions)
		return;
	if (listing->code && !*module->build_id)
		annotation__note(
			annotation,
			string_format(
				"%s has no build id, so only its modification time suggests that it is the file that ran.",
				module->path));
	if (problem)
		annotation__note(annotation, string_format("No instructions: %s %s.",
							   or_unknown(module->path), problem));
	for (; module->kind != MODULE_SOURCE && rest < listing->end; rest++)
		add_undecoded(annotation, rest);
}

void annotation__add_instructions(struct annotation *annotation,
				  const struct annotation_options *options)
{
	const struct annotated_site *sites = annotation->sites.items;

	for (size_t first = 0, end = 0; first < annotation->sites.count; first = end) {
		while (end < annotation->sites.count && sites[end].module == sites[first].module)
			end++;
		struct listing listing = { annotation, .sites = sites + first, .end = sites + end };

		add_module(&listing, options);
		module_code__free(listing.code);
		vector_free(&listing.decoded);
		vector_free(&listing.is_own);
		table__free(&listing.shown_names);
	}
}
