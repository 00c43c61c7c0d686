/* The dictionary of an OTLP request: the common tables, and attributes. */
#pragma once

#include "export/dictionary.h"
#include "otlp.pb-c.h"

struct otlp_dictionary {
	struct dictionary common;
	struct messages messages; /* Of the whole request. */

	/* Private. */
	VECTOR(Otlp__Attribute *) attributes;
	struct table attribute_ids;
	struct string_pool values;
};

void otlp_dictionary__init(struct otlp_dictionary *dictionary, const struct query *query);
void otlp_dictionary__free(struct otlp_dictionary *dictionary);

Otlp__AnyValue *otlp_dictionary__text_value(struct otlp_dictionary *dictionary, const char *text);
/* These give an attribute's index, or 0 for empty text or UNKNOWN_ID. */
int32_t otlp_dictionary__text_attribute(struct otlp_dictionary *dictionary, const char *key,
					const char *text);
int32_t otlp_dictionary__id_attribute(struct otlp_dictionary *dictionary, const char *key,
				      int32_t id);

/* Once nothing more will be added. Valid as long as the dictionary. */
Otlp__Dictionary *otlp_dictionary__message(struct otlp_dictionary *dictionary);
