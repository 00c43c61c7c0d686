#include <inttypes.h>

#include "view/annotate.h"
#include "view/json_parts.h"

static void add_amounts(struct json *json, struct amount self, struct amount total)
{
	json__count(json, "self", self.value);
	json__count(json, "total", total.value);
	json__count(json, "self_samples", self.samples);
	json__count(json, "total_samples", total.samples);
}

static void add_position(struct json *json, const struct annotated_line *line)
{
	json__known_string(json, "function", line->function);
	json__known_string(json, "file", line->file);
	json__known_count(json, "line", line->line);
}

static void add_place(struct json *json, const struct annotation *annotation, uint32_t number)
{
	const struct annotated_line *lines = annotation->lines.items;

	add_position(json, &lines[number]);
	json__begin_array(json, "inlined_at");
	while ((number = lines[number].caller)) {
		json__begin_object(json, NULL);
		add_position(json, &lines[number]);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_lines(struct json *json, const struct annotation *annotation)
{
	json__begin_array(json, "lines");
	vector_for_each(number, &annotation->order) {
		const struct annotated_line *line = &annotation->lines.items[*number];
		const struct source_text *source = annotation__source(annotation, line);

		json__begin_object(json, NULL);
		add_place(json, annotation, *number);
		add_amounts(json, line->self, line->total);
		json__string(json, "source", source_text__line(source, line->line));
		if (source->may_differ)
			json__bool(json, "source_may_differ", true);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_address(struct json *json, const char *key, uint64_t address)
{
	AUTO_FREE char *text = string_format("0x%" PRIx64, address);

	json__string(json, key, text);
}

static void add_instructions(struct json *json, const struct annotation *annotation)
{
	const struct profile_module *modules = annotation->query->profile->modules.items;

	json__begin_array(json, "instructions");
	vector_for_each(each, &annotation->instructions) {
		AUTO_FREE char *named =
			each->destination ? string_format("%s <%s>", each->text, each->destination)
					  : NULL;

		json__begin_object(json, NULL);
		add_address(json, "address", each->address);
		json__string(json, "text", named ?: each->text);
		add_amounts(json, each->self, each->total);
		if (each->target)
			add_address(json, "target", each->target);
		json__known_string(json, "module", modules[each->module].path);
		add_place(json, annotation, each->line);
		json__end_object(json);
	}
	json__end_array(json);
}

void annotate_print_json(const struct annotation *annotation, bool with_instructions, FILE *out)
{
	AUTO(json__free) struct json json = { 0 };

	json__begin_object(&json, NULL);
	json__string(&json, "function", annotation->function);
	json__measure(&json, annotation->query);
	add_amounts(&json, annotation->self, annotation->total);
	json__count(&json, "profile_total", annotation->whole.value);
	add_lines(&json, annotation);
	if (with_instructions)
		add_instructions(&json, annotation);
	advice__add_json(&annotation->notes, &json);
	json__end_object(&json);
	json__print_line(&json, out);
}
