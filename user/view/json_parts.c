#include "view/json_parts.h"

#include "query/words.h"

void json__container(struct json *json, const struct profile_cgroup *cgroup)
{
	if (!*cgroup->container_id) {
		json__null(json, "container");
		return;
	}
	json__begin_object(json, "container");
	json__string(json, "id", cgroup->container_id);
	json__known_string(json, "name", cgroup->container_name);
	json__known_string(json, "image", cgroup->image);
	json__known_string(json, "runtime", cgroup->runtime);
	if (*cgroup->pod) {
		json__string(json, "pod", cgroup->pod);
		json__known_string(json, "pod_namespace", cgroup->pod_namespace);
		json__known_string(json, "pod_container", cgroup->pod_container);
	}
	json__end_object(json);
}

void json__function(struct json *json, const struct function *function)
{
	json__string(json, "function", function->bare_name);
	json__known_string(json, "module", function->module);
	json__bool(json, "kernel", function->kernel);
	json__string(json, "language", function->language);
}

void json__stack(struct json *json, const char *key, const struct query *query, uint32_t stack)
{
	struct frame_list frames = { 0 };

	functions__expand(query->functions, stack, &frames);
	json__begin_array(json, key);
	vector_for_each(frame, &frames)
		json__string(json, NULL,
			     functions__get(query->functions, frame->function)->bare_name);
	json__end_array(json);
	vector_free(&frames);
}

void json__activities(struct json *json, const char *key, const uint64_t ns[ACTIVITY_COUNT])
{
	json__begin_object(json, key);
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
		json__count(json, activity_key(activity), ns[activity]);
	json__end_object(json);
}

void json__thread(struct json *json, const struct profile_context *context)
{
	json__integer(json, "pid", context->pid);
	json__integer(json, "tid", context->tid);
	json__string(json, "comm", context->comm);
}

void json__event(struct json *json, const struct measure *measure)
{
	json__string(json, "event", measure->name);
	json__string(json, "value_unit", unit_key(measure->unit));
}

void json__measure(struct json *json, const struct query *query)
{
	json__string(json, "measure", measure__key(&query->measure));
	json__event(json, &query->measure);
	json__begin_array(json, "events");
	for (size_t event = FIRST_EVENT; event < query->profile->events.count; event++)
		json__string(json, NULL, query->profile->events.items[event].name);
	if (is_recorded(query->profile, WAITS_EVENT))
		json__string(json, NULL, query->profile->events.items[WAITS_EVENT].name);
	json__end_array(json);
}

void json__value(struct json *json, const char *key, enum unit unit, uint64_t value)
{
	json__count(json, unit_suffixed(unit, key).text, value);
}

void json__self_and_total(struct json *json, enum unit unit, struct amount self,
			  struct amount total)
{
	json__value(json, "self", unit, self.value);
	json__value(json, "total", unit, total.value);
	json__count(json, "self_samples", self.samples);
	json__count(json, "total_samples", total.samples);
	if (!total.runnable_ns)
		return;
	json__count(json, "self_runnable_ns", self.runnable_ns);
	json__count(json, "total_runnable_ns", total.runnable_ns);
}
