#include "export/otlp_dictionary.h"

#include "export/batch.h"

enum {
	TRACE_ID_SIZE = 16,
	SPAN_ID_SIZE = 8,
};

void otlp_dictionary__init(struct otlp_dictionary *dictionary, const struct query *query)
{
	*dictionary = (struct otlp_dictionary){ 0 };
	dictionary__init(&dictionary->common, query);
	vector_push(&dictionary->attributes,
		    messages__one(&dictionary->messages, &otlp__attribute__descriptor));
}

void otlp_dictionary__free(struct otlp_dictionary *dictionary)
{
	dictionary__free(&dictionary->common);
	messages__free(&dictionary->messages);
	vector_free(&dictionary->attributes);
	table__free(&dictionary->attribute_ids);
	string_pool__free(&dictionary->values);
}

Otlp__AnyValue *otlp_dictionary__text_value(struct otlp_dictionary *dictionary, const char *text)
{
	Otlp__AnyValue *value = messages__one(&dictionary->messages, &otlp__any_value__descriptor);
	AUTO(buffer__free) struct buffer cut = { 0 };

	label_add_value(&cut, text);
	value->value_case = OTLP__ANY_VALUE__VALUE_STRING_VALUE;
	value->string_value = messages__text(&dictionary->messages, buffer__string(&cut));
	return value;
}

/* A new attribute has no value yet. `identity` tells apart the values of one key. */
static int32_t intern_attribute(struct otlp_dictionary *dictionary, const char *key,
				uint32_t identity)
{
	const uint32_t key_index = dictionary__string(&dictionary->common, key);
	uint64_t *id = table__slot(&dictionary->attribute_ids, key_index, identity);

	if (!*id) {
		Otlp__Attribute *attribute =
			messages__one(&dictionary->messages, &otlp__attribute__descriptor);

		attribute->key_strindex = (int32_t)key_index;
		*id = dictionary->attributes.count;
		vector_push(&dictionary->attributes, attribute);
	}
	return (int32_t)*id;
}

int32_t otlp_dictionary__text_attribute(struct otlp_dictionary *dictionary, const char *key,
					const char *text)
{
	if (!*text)
		return 0;
	const int32_t index =
		intern_attribute(dictionary, key, string_pool__intern(&dictionary->values, text));
	Otlp__Attribute *attribute = dictionary->attributes.items[index];

	if (!attribute->value)
		attribute->value = otlp_dictionary__text_value(dictionary, text);
	return index;
}

int32_t otlp_dictionary__id_attribute(struct otlp_dictionary *dictionary, const char *key,
				      int32_t id)
{
	if (id == UNKNOWN_ID)
		return 0;
	const int32_t index = intern_attribute(dictionary, key, id);
	Otlp__Attribute *attribute = dictionary->attributes.items[index];

	if (!attribute->value) {
		attribute->value =
			messages__one(&dictionary->messages, &otlp__any_value__descriptor);
		attribute->value->value_case = OTLP__ANY_VALUE__VALUE_INT_VALUE;
		attribute->value->int_value = id;
	}
	return index;
}

/* A list of attributes that has just this one, or none for empty text. */
static int32_t *lone_attribute(struct otlp_dictionary *dictionary, const char *key,
			       const char *text, size_t *count)
{
	int32_t *indices = messages__array(&dictionary->messages, 1, sizeof(*indices));

	*indices = otlp_dictionary__text_attribute(dictionary, key, text);
	*count = *indices != 0;
	return indices;
}

static void add_mappings(struct otlp_dictionary *dictionary, Otlp__Dictionary *message)
{
	message->n_mapping_table = dictionary->common.mappings.count;
	message->mapping_table = messages__list(&dictionary->messages, &otlp__mapping__descriptor,
						message->n_mapping_table);
	for (size_t i = 1; i < message->n_mapping_table; i++) {
		const struct dictionary_mapping *source = &dictionary->common.mappings.items[i];
		Otlp__Mapping *mapping = message->mapping_table[i];

		mapping->memory_limit = source->limit;
		mapping->filename_strindex = (int32_t)source->path;
		mapping->attribute_indices =
			lone_attribute(dictionary, "process.executable.build_id.gnu",
				       source->build_id, &mapping->n_attribute_indices);
	}
}

/* OpenTelemetry's conventions name some languages by their runtimes. */
static const char *frame_type(const char *kind)
{
	static const char *const renamed[][2] = { { "python", "cpython" },
						  { "java", "jvm" },
						  { "javascript", "v8js" } };

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (strcmp(kind, renamed[i][0]) == 0)
			return renamed[i][1];
	return kind;
}

static void add_locations(struct otlp_dictionary *dictionary, Otlp__Dictionary *message)
{
	const struct dictionary *common = &dictionary->common;
	Otlp__Line **lines =
		messages__list(&dictionary->messages, &otlp__line__descriptor, common->lines.count);

	for (size_t i = 0; i < common->lines.count; i++) {
		lines[i]->function_index = (int32_t)common->lines.items[i].function;
		lines[i]->line = common->lines.items[i].line;
	}
	message->n_location_table = common->locations.count;
	message->location_table = messages__list(&dictionary->messages, &otlp__location__descriptor,
						 common->locations.count);
	for (size_t i = 1; i < common->locations.count; i++) {
		const struct dictionary_location *source = &common->locations.items[i];
		Otlp__Location *location = message->location_table[i];

		location->mapping_index = (int32_t)source->mapping;
		location->address = source->address;
		location->n_lines = source->line_count;
		location->lines = lines + source->first_line;
		location->attribute_indices =
			lone_attribute(dictionary, "profile.frame.type", frame_type(source->kind),
				       &location->n_attribute_indices);
	}
}

static void add_functions(struct otlp_dictionary *dictionary, Otlp__Dictionary *message)
{
	message->n_function_table = dictionary->common.functions.count;
	message->function_table = messages__list(&dictionary->messages, &otlp__function__descriptor,
						 message->n_function_table);
	for (size_t i = 1; i < message->n_function_table; i++) {
		const struct dictionary_function *source = &dictionary->common.functions.items[i];
		Otlp__Function *function = message->function_table[i];

		function->name_strindex = (int32_t)source->name;
		function->system_name_strindex = (int32_t)source->symbol;
		function->filename_strindex = (int32_t)source->file;
	}
}

static void add_stacks(struct otlp_dictionary *dictionary, Otlp__Dictionary *message)
{
	int32_t *locations = (int32_t *)dictionary->common.stack_locations.items;

	message->n_stack_table = dictionary->common.stacks.count;
	message->stack_table = messages__list(&dictionary->messages, &otlp__stack__descriptor,
					      message->n_stack_table);
	for (size_t i = 1; i < message->n_stack_table; i++) {
		const struct dictionary_stack *source = &dictionary->common.stacks.items[i];

		message->stack_table[i]->n_location_indices = source->count;
		message->stack_table[i]->location_indices = locations + source->first;
	}
}

static void add_blank_link(struct otlp_dictionary *dictionary, Otlp__Dictionary *message)
{
	uint8_t *zeros = messages__array(&dictionary->messages, TRACE_ID_SIZE, 1);

	message->n_link_table = 1;
	message->link_table = messages__list(&dictionary->messages, &otlp__link__descriptor, 1);
	message->link_table[0]->trace_id = (ProtobufCBinaryData){ TRACE_ID_SIZE, zeros };
	message->link_table[0]->span_id = (ProtobufCBinaryData){ SPAN_ID_SIZE, zeros };
}

Otlp__Dictionary *otlp_dictionary__message(struct otlp_dictionary *dictionary)
{
	Otlp__Dictionary *message =
		messages__one(&dictionary->messages, &otlp__dictionary__descriptor);

	add_mappings(dictionary, message);
	add_locations(dictionary, message);
	add_functions(dictionary, message);
	add_stacks(dictionary, message);
	add_blank_link(dictionary, message);
	message->n_attribute_table = dictionary->attributes.count;
	message->attribute_table = dictionary->attributes.items;
	message->string_table = dictionary__string_table(&dictionary->common, &dictionary->messages,
							 &message->n_string_table);
	return message;
}
