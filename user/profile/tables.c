#include "profile/tables.h"

#include "profile/schema.h"

static void set_empty_texts(const struct schema *schema, void *record, const char *empty)
{
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];

		if (field->type == FIELD_TEXT || field->type == FIELD_ARGUMENTS)
			memcpy((char *)record + field->offset, &empty, sizeof(empty));
	}
}

void tables__init(struct profile *profile, struct string_pool *strings)
{
	const char *empty = string_pool__get(strings, 0);

	vector_push(&profile->events,
		    (struct profile_event){ .name = string_pool__keep(strings, "off-cpu") });
	vector_push(&profile->processes, (struct profile_process){ .pid = UNKNOWN_ID,
								   .inner_pid = UNKNOWN_ID,
								   .exit_status = UNKNOWN_STATUS });
	vector_push(&profile->threads, (struct profile_thread){ .tid = UNKNOWN_ID });
	vector_push(&profile->programs, (struct profile_program){ .exec_tid = UNKNOWN_ID });
	vector_resize(&profile->cgroups, 1);
	vector_push(&profile->contexts,
		    (struct profile_context){ .pid = UNKNOWN_ID, .tid = UNKNOWN_ID });
	vector_resize(&profile->modules, 1);
	vector_push(&profile->frames, (struct profile_frame){ .symbol = empty, .file = empty });
	vector_resize(&profile->locations, 1);
	vector_push(&profile->stacks, (struct profile_stack){ .end = STACK_NO_USER });
	set_empty_texts(&schemas[SECTION_RECORDING], &profile->recording, empty);
	for (enum section section = SECTION_PROCESSES; section <= SECTION_MODULES; section++)
		set_empty_texts(&schemas[section], tables__entry(profile, section, 0), empty);
}

void tables__free(struct profile *profile)
{
	vector_free(&profile->notes);
	vector_free(&profile->events);
	vector_free(&profile->processes);
	vector_free(&profile->threads);
	vector_free(&profile->programs);
	vector_free(&profile->cgroups);
	vector_free(&profile->contexts);
	vector_free(&profile->modules);
	vector_free(&profile->frames);
	vector_free(&profile->locations);
	vector_free(&profile->stacks);
}

/* Returns `action` of the table that `section` fills. */
#define RETURN_FOR_TABLE(profile, section, action)    \
	switch (section) {                            \
	case SECTION_PROCESSES:                       \
		return action(&(profile)->processes); \
	case SECTION_THREADS:                         \
		return action(&(profile)->threads);   \
	case SECTION_PROGRAMS:                        \
		return action(&(profile)->programs);  \
	case SECTION_CGROUPS:                         \
		return action(&(profile)->cgroups);   \
	case SECTION_CONTEXTS:                        \
		return action(&(profile)->contexts);  \
	default:                                      \
		return action(&(profile)->modules);   \
	}

#define VIEW(vector) ((struct table_view){ (char *)(vector)->items, (vector)->count })
#define ADD_BLANK(vector)                                \
	({                                               \
		vector_push(vector, (vector)->items[0]); \
		(vector)->count - 1;                     \
	})

struct table_view tables__view(const struct profile *profile, enum section section)
{
	RETURN_FOR_TABLE(profile, section, VIEW);
}

void *tables__entry(const struct profile *profile, enum section section, size_t index)
{
	return tables__view(profile, section).items + index * schemas[section].record_size;
}

uint32_t tables__add(struct profile *profile, enum section section)
{
	RETURN_FOR_TABLE(profile, section, ADD_BLANK);
}

size_t tables__entry_count(const struct profile *profile)
{
	size_t count = profile->frames.count + profile->locations.count + profile->stacks.count;

	for (enum section section = SECTION_PROCESSES; section <= SECTION_MODULES; section++)
		count += tables__view(profile, section).count;
	return count;
}

bool tables__are_too_large(const struct profile *profile)
{
	size_t most = MAX(profile->frames.count, profile->locations.count);

	for (enum section section = SECTION_PROCESSES; section <= SECTION_MODULES; section++)
		most = MAX(most, tables__view(profile, section).count);
	return MAX(most, profile->stacks.count) > MAX_TABLE_SIZE ||
	       profile->events.count > FIRST_EVENT + MAX_EVENTS;
}

uint32_t tables__intern_event(struct profile *profile, struct string_pool *strings,
			      struct profile_event event)
{
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *known = &profile->events.items[i];

		if (known->name != event.name)
			continue;
		if (i != WAITS_EVENT && known->unit == event.unit)
			return i;
		AUTO_FREE char *name = string_format("%s#2", event.name);

		event.name = string_pool__keep(strings, name);
		return tables__intern_event(profile, strings, event);
	}
	vector_push(&profile->events, event);
	return profile->events.count - 1;
}

void tables__add_note(struct profile *profile, const char *text)
{
	vector_for_each(note, &profile->notes)
		if (*note == text)
			return;
	if (profile->notes.count < MAX_NOTES)
		vector_push(&profile->notes, text);
}

void tables__break_cycles(struct profile *profile)
{
	AUTO_FREE size_t *reached_from = memory_new(profile->processes.count, sizeof(size_t));

	for (size_t first = 1; first < profile->processes.count; first++) {
		for (size_t index = first; index && !reached_from[index];) {
			struct profile_process *process = &profile->processes.items[index];

			reached_from[index] = first;
			index = profile->threads.items[process->parent_thread].process;
			if (reached_from[index] == first)
				process->parent_thread = 0;
		}
	}
}
