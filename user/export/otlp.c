#include "export/otlp.h"

#include "export/export.h"
#include "export/otlp_dictionary.h"
#include "export/stream.h"
#include "query/holdings.h"
#include "query/words.h"

typedef VECTOR(int32_t) attribute_list;

static void offer(attribute_list *indices, int32_t index)
{
	if (index)
		vector_push(indices, index);
}

static void find_attributes(struct otlp_dictionary *dictionary, const struct batch *batch,
			    const struct tally_cell *cell, attribute_list *indices)
{
	const struct profile *profile = batch->query->profile;
	const struct profile_context *context = &profile->contexts.items[cell->context];
	const struct profile_program *program = &profile->programs.items[context->program];
	AUTO_FREE char *arguments = batch->with_arguments ? program_command_line(program) : NULL;
	const char *wait = cell->event == WAITS_EVENT ? activity_key(cell->activity) : "";

	indices->count = 0;
	if (batch->with_threads) {
		offer(indices,
		      otlp_dictionary__id_attribute(dictionary, "process.pid", context->pid));
		offer(indices,
		      otlp_dictionary__id_attribute(dictionary, "thread.id", context->tid));
		offer(indices,
		      otlp_dictionary__text_attribute(dictionary, "thread.name", context->comm));
	}
	offer(indices,
	      otlp_dictionary__text_attribute(dictionary, "process.executable.path", program->exe));
	offer(indices,
	      otlp_dictionary__text_attribute(dictionary, "process.command_line", arguments ?: ""));
	offer(indices, otlp_dictionary__text_attribute(dictionary, "bpfthr.wait", wait));
}

static void add_samples(struct otlp_dictionary *dictionary, const struct batch *batch,
			Otlp__Profile *profile)
{
	struct messages *messages = &dictionary->messages;
	attribute_list attributes = { 0 };
	uint64_t *values = messages__array(messages, batch->count, sizeof(*values));
	AUTO(table__free) struct table numbers = { 0 }; /* By stack and attributes, from 1. */

	vector_reserve(&attributes, 1);
	profile->samples = messages__list(messages, &otlp__sample__descriptor, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		const struct tally_cell *cell = &batch->cells[i];
		const uint32_t stack =
			dictionary__stack(&dictionary->common, cell->stack, cell->activity);

		find_attributes(dictionary, batch, cell, &attributes);
		const size_t size = attributes.count * sizeof(int32_t);
		uint64_t *number = table__slot(&numbers, stack, hash_bytes(attributes.items, size));

		if (!*number) {
			Otlp__Sample *sample = profile->samples[profile->n_samples];

			sample->stack_index = (int32_t)stack;
			sample->n_attribute_indices = attributes.count;
			sample->attribute_indices = memcpy(
				messages__array(messages, attributes.count + 1, sizeof(int32_t)),
				attributes.items, size);
			sample->n_values = 1;
			sample->values = (int64_t *)&values[profile->n_samples];
			*number = ++profile->n_samples;
		}
		values[*number - 1] += cell->amount.value;
	}
	vector_free(&attributes);
}

/* The daemon's rate can change within a file, and with it what a sample stands for. */
static uint64_t shortest_period(const struct batch *batch)
{
	uint64_t period = INT64_MAX;

	for (const struct tally_cell *cell = batch->cells; cell < batch->cells + batch->count;
	     cell++)
		period = MIN(period, MAX(cell->amount.value / cell->amount.samples, 1));
	return period;
}

/* Turns nanoseconds into periods. Each remainder is carried on, so that the total stays right. */
static void count_periods(Otlp__Profile *profile)
{
	const uint64_t period = (uint64_t)profile->period;
	uint64_t carried = period / 2;

	for (size_t i = 0; i < profile->n_samples; i++) {
		int64_t *value = profile->samples[i]->values;

		carried += (uint64_t)*value;
		*value = (int64_t)(carried / period);
		carried %= period;
	}
}

static Otlp__ValueType *new_type(struct otlp_dictionary *dictionary, const char *name,
				 const char *unit)
{
	Otlp__ValueType *type = messages__one(&dictionary->messages, &otlp__value_type__descriptor);

	type->type_strindex = (int32_t)dictionary__string(&dictionary->common, name);
	type->unit_strindex = (int32_t)dictionary__string(&dictionary->common, unit);
	return type;
}

/* `batch` has one event. Servers know CPU time and waits only by exactly these types. */
static void fill_profile(struct otlp_dictionary *dictionary, const struct batch *batch,
			 Otlp__Profile *profile)
{
	const struct measure measure = measure_of_event(batch->query->profile, batch->cells->event);
	AUTO_FREE char *name = batch__type_name(batch, &measure);

	profile->time_unix_nano = batch__unix_ns(batch);
	profile->duration_nano = batch->query->end - batch->query->start;
	add_samples(dictionary, batch, profile);
	if (!measure.is_cpu) {
		profile->sample_type = new_type(dictionary, name, unit_key(measure.unit));
		/* Pyroscope files any other profile under the type of its period. */
		profile->period = measure.event != WAITS_EVENT;
		profile->period_type = profile->period ? profile->sample_type : NULL;
		if (is_memory_event(batch->query->profile, measure.event))
			profile->period_type = new_type(dictionary, "space", "bytes");
		return;
	}
	profile->sample_type = new_type(dictionary, "samples", "count");
	profile->period_type = new_type(dictionary, "cpu", "nanoseconds");
	profile->period = (int64_t)shortest_period(batch);
	count_periods(profile);
}

static Otlp__Resource *new_resource(struct otlp_dictionary *dictionary, const struct batch *batch)
{
	const struct service service = batch__service(batch);
	Otlp__Resource *resource =
		messages__one(&dictionary->messages, &otlp__resource__descriptor);
	struct label_list labels = { 0 };

	vector_for_each(label, &batch->labels)
		label_list__offer(&labels, label_is_service(label) ? "service.name" : label->key,
				  label->value);
	label_list__offer(&labels, "service.name", service.name);
	label_list__offer(&labels, "host.name", batch->query->profile->recording.host);
	label_list__offer(&labels, "container.id", service.container->container_id);
	label_list__offer(&labels, "container.name", service.container->container_name);
	label_list__offer(&labels, "container.image.name", service.container->image);
	label_list__offer(&labels, "container.runtime.name", service.container->runtime);
	label_list__offer(&labels, "k8s.pod.name", service.container->pod);
	label_list__offer(&labels, "k8s.namespace.name", service.container->pod_namespace);
	label_list__offer(&labels, "k8s.container.name", service.container->pod_container);
	resource->n_attributes = labels.count;
	resource->attributes =
		messages__list(&dictionary->messages, &otlp__key_value__descriptor, labels.count);
	for (size_t i = 0; i < labels.count; i++) {
		resource->attributes[i]->key =
			messages__text(&dictionary->messages, labels.items[i].key);
		resource->attributes[i]->value =
			otlp_dictionary__text_value(dictionary, labels.items[i].value);
	}
	vector_free(&labels);
	return resource;
}

/* `batch` has one service. */
static Otlp__ResourceProfiles *new_service(struct otlp_dictionary *dictionary, struct batch batch)
{
	struct messages *messages = &dictionary->messages;
	Otlp__ResourceProfiles *service =
		messages__one(messages, &otlp__resource_profiles__descriptor);

	service->resource = new_resource(dictionary, &batch);
	service->n_scope_profiles = 1;
	service->scope_profiles = messages__list(messages, &otlp__scope_profiles__descriptor, 1);
	Otlp__ScopeProfiles *scoped = service->scope_profiles[0];

	scoped->scope = messages__one(messages, &otlp__scope__descriptor);
	scoped->scope->name = "bpfthr";
	scoped->scope->version = BPFTHR_VERSION;
	scoped->profiles = messages__list(messages, &otlp__profile__descriptor,
					  batch.query->profile->events.count);
	while (batch.count) {
		const struct batch part = batch__first_part(&batch, true);

		fill_profile(dictionary, &part, scoped->profiles[scoped->n_profiles++]);
		batch__skip(&batch, part.count);
	}
	return service;
}

void otlp_encode(const struct batch *batch, struct buffer *out)
{
	AUTO(otlp_dictionary__free) struct otlp_dictionary dictionary;
	Otlp__Request request = OTLP__REQUEST__INIT;

	otlp_dictionary__init(&dictionary, batch->query);
	request.resource_profiles =
		messages__array(&dictionary.messages, batch->count, sizeof(void *));
	for (struct batch rest = *batch; rest.count;) {
		const struct batch part = batch__first_part(&rest, false);

		request.resource_profiles[request.n_resource_profiles++] =
			new_service(&dictionary, part);
		batch__skip(&rest, part.count);
	}
	request.dictionary = otlp_dictionary__message(&dictionary);
	message_pack(&request.base, out);
}

int export_otlp(struct query *query, FILE *out)
{
	AUTO(tally__free) struct tally tally;
	const int error = batch_tally(query, &tally);

	if (error)
		return error;
	const struct batch batch = { query, tally.cells.items, .count = tally.cells.count,
				     .with_threads = true };
	AUTO(buffer__free) struct buffer request = { 0 };

	otlp_encode(&batch, &request);
	stream_write(out, &request);
	return 0;
}
