/* What several readers' JSON has in common, so that its keys are the same in all. */
#pragma once

#include "base/json.h"
#include "query/query.h"

/* "container": an object, or null outside one. */
void json__container(struct json *json, const struct profile_cgroup *cgroup);
/* "function", "module", "kernel" and "language". */
void json__function(struct json *json, const struct function *function);
/* An array of the names in a stack, leaf first. */
void json__stack(struct json *json, const char *key, const struct query *query, uint32_t stack);
/* An object with the time of each activity. */
void json__activities(struct json *json, const char *key, const uint64_t ns[ACTIVITY_COUNT]);
/* "pid", "tid" and "comm". */
void json__thread(struct json *json, const struct profile_context *context);
/* "event" and "value_unit". */
void json__event(struct json *json, const struct measure *measure);
/* Those two, "measure", and in "events" the names of all that the profile has. */
void json__measure(struct json *json, const struct query *query);
/* Under a key that ends in its unit, as unit_suffixed() gives it. */
void json__value(struct json *json, const char *key, enum unit unit, uint64_t value);
/* The values "self" and "total", with "self_samples" and "total_samples". */
void json__self_and_total(struct json *json, enum unit unit, struct amount self,
			  struct amount total);
