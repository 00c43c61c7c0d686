#include "export/dictionary.h"

#include "base/text.h"

void dictionary__init(struct dictionary *dictionary, const struct query *query)
{
	*dictionary = (struct dictionary){ .query = query };
	vector_resize(&dictionary->mappings, 1);
	vector_resize(&dictionary->functions, 1);
	vector_resize(&dictionary->locations, 1);
	vector_resize(&dictionary->stacks, 1);
}

void dictionary__free(struct dictionary *dictionary)
{
	vector_free(&dictionary->mappings);
	vector_free(&dictionary->functions);
	vector_free(&dictionary->locations);
	vector_free(&dictionary->stacks);
	vector_free(&dictionary->lines);
	vector_free(&dictionary->stack_locations);
	string_pool__free(&dictionary->strings);
	table__free(&dictionary->mapping_ids);
	table__free(&dictionary->function_ids);
	table__free(&dictionary->location_ids);
	table__free(&dictionary->stack_ids);
	vector_free(&dictionary->frames);
	buffer__free(&dictionary->text);
}

uint32_t dictionary__string(struct dictionary *dictionary, const char *text)
{
	dictionary->text.size = 0;
	text_add_valid(&dictionary->text, text);
	return string_pool__intern(&dictionary->strings, buffer__string(&dictionary->text));
}

char **dictionary__string_table(const struct dictionary *dictionary, struct messages *messages,
				size_t *count)
{
	*count = dictionary->strings.strings.count + 1;
	char **table = messages__array(messages, *count, sizeof(*table));

	for (size_t id = 0; id < *count; id++)
		table[id] = (char *)string_pool__get(&dictionary->strings, id);
	return table;
}

static uint32_t intern_mapping(struct dictionary *dictionary,
			       const struct profile_location *location)
{
	const struct profile_module *module =
		&dictionary->query->profile->modules.items[location->module];
	const struct dictionary_mapping mapping = {
		.path = dictionary__string(dictionary, module->path),
		.build_id = module->build_id,
	};

	if (!mapping.path && !*mapping.build_id)
		return 0;
	uint64_t *id =
		table__slot(&dictionary->mapping_ids, mapping.path, (uintptr_t)mapping.build_id);

	if (!*id) {
		*id = dictionary->mappings.count;
		vector_push(&dictionary->mappings, mapping);
	}
	uint64_t *limit = &dictionary->mappings.items[*id].limit;

	*limit = MAX(*limit, location->address + 1);
	return *id;
}

static uint32_t intern_function(struct dictionary *dictionary, const struct function_frame *frame)
{
	const char *name = functions__get(dictionary->query->functions, frame->function)->name;
	const struct dictionary_function function = {
		.name = dictionary__string(dictionary, name),
		/* Where the two are equal, pprof takes the name for one to simplify. */
		.symbol = strcmp(name, frame->symbol)
				  ? dictionary__string(dictionary, frame->symbol)
				  : 0,
		.file = dictionary__string(dictionary, frame->file),
	};
	uint64_t *id = table__slot(&dictionary->function_ids,
				   (uint64_t)function.name << 32 | function.symbol, function.file);

	if (!*id) {
		*id = dictionary->functions.count;
		vector_push(&dictionary->functions, function);
	}
	return *id;
}

/* `frames` are a function and those inlined into it, or one marker. */
static uint32_t intern_location(struct dictionary *dictionary, const struct function_frame *frames,
				size_t count)
{
	const struct profile_location *location =
		&dictionary->query->profile->locations.items[frames->location];
	const struct function *function =
		functions__get(dictionary->query->functions, frames->function);
	uint64_t *id = table__slot(&dictionary->location_ids, frames->location, frames->function);

	if (*id)
		return *id;
	*id = dictionary->locations.count;
	vector_push(
		&dictionary->locations,
		(struct dictionary_location){
			.mapping = function->language ? 0 : intern_mapping(dictionary, location),
			.first_line = dictionary->lines.count,
			.line_count = count,
			.address = function->language ? 0 : location->address,
			.kind = function->language
					?: function->kernel ? "kernel"
							    : "native",
		});
	for (size_t i = 0; i < count; i++)
		vector_push(&dictionary->lines,
			    (struct dictionary_line){ intern_function(dictionary, &frames[i]),
						      frames[i].line });
	return *id;
}

uint32_t dictionary__stack(struct dictionary *dictionary, uint32_t stack, unsigned activity)
{
	uint64_t *id = table__slot(&dictionary->stack_ids, stack, activity);
	const size_t first = dictionary->stack_locations.count;

	if (*id)
		return *id;
	functions__expand_activity(dictionary->query->functions, stack, activity,
				   &dictionary->frames);
	const struct function_frame *innermost = dictionary->frames.items;

	vector_for_each(frame, &dictionary->frames) {
		if (frame->inlined)
			continue;
		vector_push(&dictionary->stack_locations,
			    intern_location(dictionary, innermost, frame + 1 - innermost));
		innermost = frame + 1;
	}
	*id = dictionary->stacks.count;
	vector_push(&dictionary->stacks,
		    (struct dictionary_stack){ first, dictionary->stack_locations.count - first });
	return *id;
}
