#include "capture/output/cgroups.h"

#include "base/clock.h"
#include "capture/output/tenancy.h"
#include "container/container.h"
#include "container/state_file.h"

#define FIRST_RETRY (2 * MILLISECOND)
#define LAST_RETRY (4 * SECOND)
#define MOST_EXECS_HEEDED 8 /* A runtime makes a few of its own first. */
#define ROUNDS_IN_FLIGHT 2  /* How far samples may lag behind task events. */

struct known_cgroup {
	uint64_t id;
	struct tenancy *tenancy;
	int32_t pid;			/* Of the process that caused the asking, */
	uint64_t process_start;		/* and its start. */
	uint64_t met_in;		/* An epoch. */
	uint64_t first_asked, next_ask; /* `next_ask` is 0 once it is settled. */
	uint64_t asked_for; /* The start of the latest process born while it was unsettled. */
	bool may_improve;
	uint64_t roster, checked_at; /* The last that its tenancy was held against. */
	uint64_t missed_at;	     /* When its container was found to be removed, or 0. */
};

static void known_cgroup__free(struct known_cgroup *cgroup)
{
	tenancy__free(cgroup->tenancy);
	free(cgroup);
}

void cgroups__free(struct cgroups *cgroups)
{
	table_for_each(entry, &cgroups->known)
		known_cgroup__free(table_entry__pointer(entry));
	table__free(&cgroups->known);
	vector_free(&cgroups->unsettled);
}

/* Whether samples from before it may still come. */
static bool is_recent(const struct cgroups *cgroups, const struct tenancy *tenancy)
{
	return cgroups->round <= tenancy->begun_in + ROUNDS_IN_FLIGHT;
}

static void begin_tenancy(struct cgroups *cgroups, struct known_cgroup *cgroup)
{
	struct tenancy *tenancy = NEW(struct tenancy);

	*tenancy = (struct tenancy){ .ref = ++cgroups->last_ref,
				     .is_tentative = true,
				     .earlier = cgroup->tenancy,
				     .since = cgroup->process_start,
				     .begun_in = cgroups->round };
	if (tenancy->earlier && tenancy->earlier->record.path)
		tenancy->record.path =
			string_pool__keep(&tenancy->strings, tenancy->earlier->record.path);
	cgroup->tenancy = tenancy;
	cgroup->missed_at = 0;
	while (tenancy->earlier && is_recent(cgroups, tenancy))
		tenancy = tenancy->earlier;
	tenancy__free(TAKE(tenancy->earlier));
}

static void take_answer(struct cgroups *cgroups, struct known_cgroup *cgroup,
			const struct cgroup_description *answer, uint64_t now)
{
	const uint64_t age = now - MIN(cgroup->first_asked, now);
	struct tenancy *tenancy = cgroup->tenancy;

	cgroup->may_improve = answer->may_improve;
	cgroup->next_ask = answer->timed_out || (answer->may_improve && age < LAST_RETRY)
				   ? now + MAX(age / 2, FIRST_RETRY)
				   : 0;
	if (tenancy__is_removed(tenancy, answer))
		return;
	if (tenancy__is_other(tenancy, answer)) {
		if (tenancy->is_tentative)
			tenancy->record = (struct profile_cgroup){ .path = tenancy->record.path };
		else
			begin_tenancy(cgroups, cgroup);
		cgroup->tenancy->is_tentative = false;
	}
	cgroup->tenancy->is_tentative &= answer->may_improve;
	tenancy__learn(cgroup->tenancy, cgroups->file, answer);
}

static struct cgroup_description describe(const struct cgroups *cgroups,
					  const struct known_cgroup *cgroup, const char *path)
{
	return container_resolver__describe(cgroups->resolver, cgroup->id,
					    path ?: cgroup->tenancy->record.path, cgroup->pid);
}

static void ask(struct cgroups *cgroups, struct known_cgroup *cgroup, uint64_t now)
{
	const struct cgroup_description answer = describe(cgroups, cgroup, NULL);

	take_answer(cgroups, cgroup, &answer, now);
}

static void begin_asking(struct cgroups *cgroups, struct known_cgroup *cgroup,
			 const struct cgroup_description *answer)
{
	const bool was_unsettled = cgroup->next_ask;

	cgroup->first_asked = clock_now();
	take_answer(cgroups, cgroup, answer, cgroup->first_asked);
	if (was_unsettled)
		cgroup->next_ask = cgroup->next_ask ?: cgroup->first_asked;
	else if (cgroup->next_ask)
		vector_push(&cgroups->unsettled, cgroup);
}

static struct cgroup_description describe_for(const struct cgroups *cgroups,
					      struct known_cgroup *cgroup,
					      const struct task_identity *who, const char *path)
{
	cgroup->pid = who->pid;
	cgroup->process_start = who->process_start;
	return describe(cgroups, cgroup, path);
}

static void ask_anew(struct cgroups *cgroups, struct known_cgroup *cgroup,
		     const struct task_identity *who, const char *path)
{
	const struct cgroup_description answer = describe_for(cgroups, cgroup, who, path);

	begin_asking(cgroups, cgroup, &answer);
}

/*
 * A runtime makes a container's state folder before it starts any of its processes. So one look at
 * the roster serves for all the processes that there are by then, in every cgroup.
 */
static bool roster_has_changed(struct cgroups *cgroups, struct known_cgroup *cgroup,
			       const struct task_identity *who)
{
	const uint64_t before = cgroup->roster;

	if (who->process_start >= cgroups->looked_at) {
		cgroups->looked_at = clock_now();
		cgroups->roster = container_resolver__roster(cgroups->resolver);
	}
	cgroup->roster = cgroups->roster;
	cgroup->checked_at = cgroups->looked_at;
	return cgroup->roster != before;
}

/* A new process may be the first of another container, or the first after one. */
static void check_newcomer(struct cgroups *cgroups, struct known_cgroup *cgroup,
			   const struct task_identity *who, const char *path)
{
	const char *container_id = cgroup->tenancy->record.container_id ?: "";

	/* Such an id is part of the cgroup's path. */
	if (is_generated_id(container_id, strlen(container_id))) {
		cgroup->checked_at = END_OF_TIME;
		return;
	}
	/* The asking that is under way serves for those that are born meanwhile. */
	if (cgroup->next_ask && !path)
		cgroup->asked_for = MAX(cgroup->asked_for, who->process_start);
	if (who->process_start <= cgroup->asked_for && !path)
		return;
	if (!roster_has_changed(cgroups, cgroup, who) && !cgroup->missed_at)
		return;
	const struct cgroup_description answer = describe_for(cgroups, cgroup, who, path);
	const bool is_gone = tenancy__is_removed(cgroup->tenancy, &answer);

	cgroup->missed_at = is_gone ? cgroup->missed_at ?: clock_now() : 0;
	if (is_gone) {
		/* Unless it has outlived the container, it may be late news of one of its own. */
		if (who->process_start > cgroup->missed_at || running_since(who->pid))
			begin_tenancy(cgroups, cgroup);
	} else if (answer.may_improve || tenancy__is_other(cgroup->tenancy, &answer)) {
		begin_tenancy(cgroups, cgroup);
		/* The container that it names may have stopped, and be about to be succeeded. */
		if (answer.may_improve)
			tenancy__learn(cgroup->tenancy, cgroups->file, &answer);
	}
	begin_asking(cgroups, cgroup, &answer);
}

static struct known_cgroup *meet(struct cgroups *cgroups, const struct task_identity *who,
				 const char *path)
{
	struct known_cgroup *cgroup = table__get_pointer(&cgroups->known, who->cgroup_id, 0);

	if (!cgroup) {
		cgroup = NEW(struct known_cgroup);
		cgroup->id = who->cgroup_id;
		table__put_pointer(&cgroups->known, cgroup->id, 0, cgroup);
		begin_tenancy(cgroups, cgroup);
		roster_has_changed(cgroups, cgroup, who);
		ask_anew(cgroups, cgroup, who, path);
	} else if (path && !cgroup->tenancy->record.path) {
		cgroup->tenancy->is_tentative = true;
		ask_anew(cgroups, cgroup, who, path);
	} else if (who->process_start > cgroup->checked_at) {
		check_newcomer(cgroups, cgroup, who, path);
	}
	cgroup->met_in = cgroups->file->epoch;
	return cgroup;
}

void cgroups__meet(struct cgroups *cgroups, const struct task_identity *who, const char *path)
{
	meet(cgroups, who, path);
}

void cgroups__meet_at_exec(struct cgroups *cgroups, const struct task_identity *who)
{
	struct known_cgroup *cgroup = meet(cgroups, who, NULL);

	if (cgroup->may_improve && cgroup->tenancy->execs_heeded < MOST_EXECS_HEEDED) {
		cgroup->tenancy->execs_heeded++;
		ask_anew(cgroups, cgroup, who, NULL);
	}
}

/* Costs one stat while the file with the container's name stays as it is. */
static void follow_rename(struct cgroups *cgroups, struct known_cgroup *cgroup)
{
	struct tenancy *tenancy = cgroup->tenancy;
	const uint64_t version = tenancy->name_file ? state_path_version(tenancy->name_file) : 0;

	if (!version || version == tenancy->name_version)
		return;
	tenancy->name_version = version;
	const struct cgroup_description answer = describe(cgroups, cgroup, NULL);

	if (!tenancy__is_other(tenancy, &answer))
		tenancy__learn(tenancy, cgroups->file, &answer);
}

profile_ref cgroups__use(struct cgroups *cgroups, const struct task_identity *who)
{
	struct known_cgroup *cgroup = meet(cgroups, who, NULL);
	struct tenancy *tenancy = cgroup->tenancy;

	if (!cgroup->id)
		return 0;
	while (tenancy->earlier && is_recent(cgroups, tenancy) &&
	       who->process_start < tenancy->since)
		tenancy = tenancy->earlier;
	if (tenancy->written_in != cgroups->file->epoch) {
		follow_rename(cgroups, cgroup);
		tenancy__write(tenancy, cgroups->file);
	}
	return tenancy->ref;
}

void cgroups__improve(struct cgroups *cgroups, uint64_t now)
{
	size_t kept = 0;

	vector_for_each(cgroup, &cgroups->unsettled) {
		if ((*cgroup)->next_ask <= now)
			ask(cgroups, *cgroup, now);
		if ((*cgroup)->next_ask)
			cgroups->unsettled.items[kept++] = *cgroup;
	}
	cgroups->unsettled.count = kept;
	cgroups->round++;
}

void cgroups__end_file(struct cgroups *cgroups)
{
	struct table kept = { 0 };

	table_for_each(entry, &cgroups->known) {
		struct known_cgroup *cgroup = table_entry__pointer(entry);

		if (cgroup->met_in == cgroups->file->epoch || cgroup->next_ask)
			table__put_pointer(&kept, cgroup->id, 0, cgroup);
		else
			known_cgroup__free(cgroup);
	}
	table__free(&cgroups->known);
	cgroups->known = kept;
}
