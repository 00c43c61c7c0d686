#include "query/source_matches.h"

#include "query/short_paths.h"

#define SEVERAL UINT64_MAX

struct pairing {
	struct source_matches *matches;
	const struct functions *functions;
	VECTOR(uint32_t) ids; /* Of the run's language functions. */
	bool *is_taken;	      /* By known source. */
};

void source_matches__free(struct source_matches *matches)
{
	vector_free(&matches->known);
	string_pool__free(&matches->texts);
	vector_free(&matches->numbers);
}

static struct known_source source_of(const struct pairing *pairing, uint32_t id)
{
	const struct function *function = functions__get(pairing->functions, id);
	struct string_pool *texts = &pairing->matches->texts;

	return (struct known_source){ string_pool__keep(texts, function->bare_name),
				      string_pool__keep(texts, function->module),
				      function->library };
}

/* Notes that `number` has this name and end of a path. */
static void offer(struct table *offers, struct known_source source, size_t parts, uint64_t number)
{
	const char *end = path_end(source.path, parts);

	/* The <module> of one package's __init__.py is not that of another's. */
	if (name_is_anonymous(source.name) && parts < path_least_parts(source.path))
		return;
	uint64_t *slot = table__slot(offers, (uintptr_t)source.name,
				     hash_bytes(end, strlen(end)) + source.library);

	*slot = *slot ? SEVERAL : number;
}

/* Pairs those that are left, where the last `parts` of their paths leave no doubt. */
static void pair_by_ends(struct pairing *pairing, size_t parts)
{
	struct source_matches *matches = pairing->matches;
	AUTO(table__free) struct table earlier = { 0 }, latest = { 0 };

	vector_for_each(id, &pairing->ids)
		if (!matches->numbers.items[*id])
			offer(&latest, source_of(pairing, *id), parts, *id);
	for (size_t i = 0; latest.count && i < matches->known.count; i++)
		if (!pairing->is_taken[i])
			offer(&earlier, matches->known.items[i], parts, i + 1);
	table_for_each(entry, &latest) {
		const uint64_t number = table__get(&earlier, entry->key1, entry->key2);

		if (!number || number == SEVERAL || entry->value == SEVERAL)
			continue;
		matches->numbers.items[entry->value] = number;
		pairing->is_taken[number - 1] = true;
	}
}

static void list_language_functions(struct pairing *pairing, const struct profile *profile,
				    struct functions *functions)
{
	struct frame_list frames = { 0 };

	for (uint32_t i = 1; i < profile->locations.count; i++, frames.count = 0)
		if (profile->modules.items[profile->locations.items[i].module].kind ==
		    MODULE_SOURCE)
			functions__add_location(functions, i, &frames);
	vector_free(&frames);
	for (uint32_t id = 1; id < functions__limit(functions); id++)
		if (functions__get(functions, id)->language &&
		    functions__get(functions, id)->kind == FUNCTION_NAMED)
			vector_push(&pairing->ids, id);
}

void source_matches__add_run(struct source_matches *matches, const struct profile *profile,
			     struct functions *functions)
{
	AUTO_FREE bool *is_taken = memory_new(matches->known.count + 1, sizeof(*is_taken));
	struct pairing pairing = { .matches = matches,
				   .functions = functions,
				   .is_taken = is_taken };

	list_language_functions(&pairing, profile, functions);
	matches->numbers.count = 0;
	vector_resize(&matches->numbers, functions__limit(functions));
	pair_by_ends(&pairing, SIZE_MAX);
	for (size_t parts = MOST_PATH_PARTS; parts && matches->known.count; parts--)
		pair_by_ends(&pairing, parts);
	vector_for_each(id, &pairing.ids) {
		if (matches->numbers.items[*id])
			continue;
		vector_push(&matches->known, source_of(&pairing, *id));
		matches->numbers.items[*id] = matches->known.count;
	}
	vector_free(&pairing.ids);
}
