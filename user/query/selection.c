#include "query/selection.h"

#include <errno.h>
#include <fnmatch.h>
#include <regex.h>

#include "base/log.h"
#include "query/words.h"

/* What the expressions make of a function, or of all the functions in a stack. */
enum {
	JUDGED = 1,
	IN_FOCUS = 2,
	IGNORED = 4,
	IN_MODULE = 8,
};

struct expression {
	const char *text;
	regex_t *compiled; /* NULL if the text is a name. */
	uint8_t mark;
};

struct selection {
	const struct filter *filter;
	const struct profile *profile;
	struct functions *functions;
	VECTOR(struct expression) expressions;
	VECTOR(bool) taken_contexts;
	VECTOR(uint8_t) function_marks, stack_marks;
	struct table module_verdicts; /* By stack, and whether it is a wait's. */
	struct frame_list scratch;
};

/*
 * Whether a pattern is a name as views show it, which would mean something else as an expression:
 * "operator[]", "cc1+0x9a99f0". A marker is one even in a profile that lacks it.
 */
static bool is_name(struct selection *selection, const char *pattern)
{
	struct functions *functions = selection->functions;

	if (!strpbrk(pattern, "[(){+*?|^$\\"))
		return false;
	if (fnmatch("\\[[a-z]* *[a-z]\\]", pattern, 0) == 0 && !strchr(pattern + 1, '['))
		return true;
	for (uint32_t i = 1; i < selection->profile->locations.count; i++) {
		selection->scratch.count = 0;
		functions__add_location(functions, i, &selection->scratch);
	}
	for (uint32_t id = 1; id < functions__limit(functions); id++)
		if (strcmp(functions__get(functions, id)->name, pattern) == 0 ||
		    strcmp(functions__get(functions, id)->bare_name, pattern) == 0)
			return true;
	return false;
}

static int compile(struct selection *selection, const char *option, const filter_patterns *patterns,
		   uint8_t mark)
{
	vector_for_each(pattern, patterns) {
		if (is_name(selection, *pattern)) {
			vector_push(&selection->expressions,
				    (struct expression){ *pattern, NULL, mark });
			continue;
		}
		AUTO_FREE regex_t *compiled = NEW(regex_t);
		const int error = regcomp(compiled, *pattern, REG_EXTENDED | REG_NOSUB);
		char reason[128];

		if (error) {
			regerror(error, compiled, reason, sizeof(reason));
			return log_error(
				-EINVAL,
				"--%s \"%s\" is not a regular expression: %s. Put \\ before a special character to match it literally.",
				option, *pattern, reason);
		}
		vector_push(&selection->expressions,
			    (struct expression){ *pattern, TAKE(compiled), mark });
	}
	return 0;
}

int selection__new(const struct filter *filter, const struct profile *profile,
		   struct functions *functions, struct selection **selection)
{
	struct selection *made = NEW(struct selection);

	*made = (struct selection){ .filter = filter, .profile = profile, .functions = functions };
	const int error = compile(made, "focus", &filter->focus, IN_FOCUS)
				  ?: compile(made, "ignore", &filter->ignore, IGNORED);

	if (error)
		selection__free(made);
	else
		*selection = made;
	return error;
}

void selection__free(struct selection *selection)
{
	if (!selection)
		return;
	vector_for_each(expression, &selection->expressions) {
		if (expression->compiled)
			regfree(expression->compiled);
		free(expression->compiled);
	}
	vector_free(&selection->expressions);
	vector_free(&selection->taken_contexts);
	vector_free(&selection->function_marks);
	vector_free(&selection->stack_marks);
	table__free(&selection->module_verdicts);
	vector_free(&selection->scratch);
	free(selection);
}

static bool takes_id(const filter_ids *ids, int32_t id)
{
	vector_for_each(wanted, ids)
		if (*wanted == id)
			return true;
	return !ids->count;
}

static bool is_container_name(const struct profile *profile, const char *text)
{
	vector_for_each(cgroup, &profile->cgroups)
		if (strcmp(cgroup->container_name, text) == 0)
			return true;
	return false;
}

static bool takes_container(const struct selection *selection, const struct profile_cgroup *cgroup)
{
	const filter_patterns *patterns = &selection->filter->containers;
	AUTO(buffer__free) struct buffer label = { 0 };

	if (!patterns->count)
		return true;
	container_add_label(cgroup, &label);
	if (filter_takes_name(patterns, buffer__string(&label)))
		return true;
	if (!*cgroup->container_id)
		return false;
	/* "db" means the container of that name, if there is one, not those whose ids begin so. */
	vector_for_each(pattern, patterns)
		if (strncmp(cgroup->container_id, *pattern, strlen(*pattern)) == 0 &&
		    !is_container_name(selection->profile, *pattern))
			return true;
	return filter_takes_name(patterns, container_title(cgroup)) ||
	       (*cgroup->pod && filter_takes_name(patterns, cgroup->pod));
}

bool selection__takes_context(const struct selection *selection,
			      const struct profile_context *context)
{
	const struct filter *filter = selection->filter;
	const char *exe = selection->profile->programs.items[context->program].exe;
	const struct profile_cgroup *cgroup = &selection->profile->cgroups.items[context->cgroup];

	return takes_id(&filter->pids, context->pid) && takes_id(&filter->tids, context->tid) &&
	       (!filter->comms.count || filter_takes_name(&filter->comms, context->comm)) &&
	       (!filter->exes.count || filter_takes_name(&filter->exes, exe) ||
		filter_takes_name(&filter->exes, path_base(exe))) &&
	       takes_container(selection, cgroup);
}

static bool matches(const struct expression *expression, const char *name)
{
	return (expression->compiled ? regexec(expression->compiled, name, 0, NULL, 0)
				     : strcmp(expression->text, name)) == 0;
}

static uint8_t marks_of_function(struct selection *selection, uint32_t id)
{
	if (id >= selection->function_marks.count)
		vector_resize(&selection->function_marks, functions__limit(selection->functions));
	uint8_t *marks = &selection->function_marks.items[id];

	if (*marks)
		return *marks;
	const struct function *function = functions__get(selection->functions, id);

	*marks = JUDGED;
	vector_for_each(expression, &selection->expressions)
		if (matches(expression, function->name) ||
		    (function->bare_name != function->name &&
		     matches(expression, function->bare_name)))
			*marks |= expression->mark;
	return *marks;
}

/* Parents come before children, so judging stacks in order builds each on its parent. */
static void judge_next_stack(struct selection *selection)
{
	const struct profile_stack *stack =
		&selection->profile->stacks.items[selection->stack_marks.count];
	uint8_t marks = 0;

	if (stack->parent) {
		marks = selection->stack_marks.items[stack->parent];
		selection->scratch.count = 0;
		functions__add_location(selection->functions, stack->location, &selection->scratch);
		vector_for_each(frame, &selection->scratch)
			marks |= marks_of_function(selection, frame->function);
	} else if (stack_end__is_cut(stack->end)) {
		marks = marks_of_function(selection,
					  functions__end_marker(selection->functions, stack->end));
	}
	vector_push(&selection->stack_marks, marks);
}

static bool is_self_in_module(const struct selection *selection, bool is_wait)
{
	const struct frame_list *frames = &selection->scratch;
	const size_t self = is_wait ? functions__first_user_frame(selection->functions, frames) : 0;

	return filter_takes_path(
		&selection->filter->modules,
		functions__get(selection->functions, frames->items[self].function)->module);
}

/* Both the code that ran and the function that it is folded into count. */
static bool takes_module(struct selection *selection, const struct profile_sample *sample)
{
	uint64_t *verdict =
		table__slot(&selection->module_verdicts, sample->stack, sample->off_cpu);

	if (!*verdict) {
		functions__expand_all(selection->functions, sample->stack, &selection->scratch);
		*verdict = is_self_in_module(selection, sample->off_cpu) ? IN_MODULE : JUDGED;
		functions__expand(selection->functions, sample->stack, &selection->scratch);
		*verdict |= is_self_in_module(selection, sample->off_cpu) ? IN_MODULE : JUDGED;
	}
	return *verdict & IN_MODULE;
}

bool selection__takes_sample(struct selection *selection, const struct profile_sample *sample)
{
	while (selection->taken_contexts.count <= sample->context)
		vector_push(&selection->taken_contexts,
			    selection__takes_context(
				    selection, &selection->profile->contexts
							.items[selection->taken_contexts.count]));
	if (!selection->taken_contexts.items[sample->context] ||
	    (selection->filter->modules.count && !takes_module(selection, sample)))
		return false;
	if (!selection->expressions.count)
		return true;
	while (selection->stack_marks.count <= sample->stack)
		judge_next_stack(selection);
	uint8_t marks = selection->stack_marks.items[sample->stack];
	const struct profile_stack *stack = &selection->profile->stacks.items[sample->stack];

	/* A root's "[no stack]" is its own, and so is not in the marks that children inherit. */
	if (!stack->parent)
		marks |= marks_of_function(selection,
					   functions__end_marker(selection->functions, stack->end));
	if (sample->off_cpu)
		marks |= marks_of_function(
			selection, functions__wait_marker(selection->functions, sample->wait.kind));
	return !(marks & IGNORED) && (!selection->filter->focus.count || (marks & IN_FOCUS));
}
