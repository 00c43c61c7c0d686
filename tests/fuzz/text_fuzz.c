/* Quantities as users type them, lines of /proc/PID/maps, and the escaping of untrusted text. */
#include <assert.h>
#include <jansson.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/files/maps_line.h"
#include "fuzz.h"

static void check_json_keeps_characters(const char *text)
{
	AUTO(buffer__free) struct buffer quoted = { 0 };
	AUTO(buffer__free) struct buffer valid = { 0 };

	text_add_json(&quoted, text);
	text_add_valid(&valid, text);
	json_t *parsed = json_loads(buffer__string(&quoted), JSON_DECODE_ANY, NULL);

	assert(parsed && strcmp(json_string_value(parsed), buffer__string(&valid)) == 0);
	json_decref(parsed);
}

static void check_printable_has_no_controls(const char *text)
{
	AUTO(buffer__free) struct buffer printable = { 0 };

	text_add_printable(&printable, text);
	for (size_t i = 0; i < printable.size; i++)
		assert(printable.bytes[i] >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = string_copy_n((const char *)data, size);
	uint64_t value;

	if (units_parse_count(text, &value))
		units_count(value);
	if (units_parse_duration(text, &value))
		units_duration(value);
	if (units_parse_size(text, &value))
		units_size(value);
	check_json_keeps_characters(text);
	check_printable_has_no_controls(text);
	const char *path = maps_line_parse(text, &(struct mapping_report){ 0 }, &(bool){ false });

	assert(!path || (path >= text && path + strlen(path) <= text + size));
	return 0;
}
