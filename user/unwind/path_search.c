#include "unwind/path_search.h"

enum {
	MAX_STEPS = 2000,
	MAX_STEPS_WITH_CALLEES = 20000,
	MAX_PENDING_PATHS = 64,
};

void path_search__free(struct path_search *search)
{
	table__free(&search->visited);
	vector_free(&search->pending);
}

void path_search__restart(struct path_search *search, const struct path *path)
{
	table__free(&search->visited);
	search->pending.count = 0;
	search->path = *path;
	search->flow = FLOW_NEXT;
	search->is_under_way = true;
}

static bool has_returned(const struct path_search *search)
{
	const struct machine *machine = search->path.machine;
	const struct location sp = search->path.registers[machine->sp];

	/* One that has realigned its stack gets the pointer back from where no path can see. */
	return search->flow == FLOW_RETURN && !search->is_tail_call && sp.kind == LOCATION_VALUE &&
	       (sp.base == REGISTER_CFA ||
		(sp.base == machine->sp && sp.offset == machine__call_size(machine)));
}

bool path_search__sees_return(struct path_search *search, uint64_t target, uint64_t *kept)
{
	if (!search->call_depth || !target)
		return false;
	const struct machine *machine = search->code->machine;
	AUTO(path_search__free)
	struct path_search callee = { .code = search->code,
				      .call_depth = search->call_depth - 1,
				      .steps = search->steps,
				      .is_in_callee = true };
	const struct path start = path__start(machine, target);
	bool returns = false;

	for (path_search__restart(&callee, &start); !returns && path_search__advance(&callee);)
		returns = has_returned(&callee);
	search->steps = callee.steps;
	*kept = 0;
	for (unsigned number = 0; number < machine->register_count; number++)
		if (number != machine->link &&
		    location__is_register(callee.path.registers[number], number))
			*kept |= REGISTER_BIT(number);
	return returns;
}

static bool path_search__run_instruction(struct path_search *search)
{
	struct path *path = &search->path;
	const struct location sp = path->registers[path->machine->sp];
	uint64_t *visited =
		table__slot(&search->visited, path->pc, (uint64_t)sp.offset << 8 | sp.base);
	struct instruction instruction;
	uint64_t kept;

	search->address = path->pc;
	if ((*visited)++ || !code__decode(search->code, path->pc, &instruction) ||
	    instruction.flow == FLOW_UNKNOWN)
		return false;
	if (instruction.flow == FLOW_CALL &&
	    path_search__sees_return(search, instruction.target, &kept))
		path__pass_call(path, instruction.size, kept);
	else if (!path__run(path, &instruction))
		return false;
	if (instruction.flow == FLOW_JUMP) {
		path->pc = instruction.target;
	} else if (instruction.flow == FLOW_BRANCH && search->pending.count < MAX_PENDING_PATHS) {
		vector_push(&search->pending, *path);
		vector_last(&search->pending)->pc = instruction.target;
	}
	search->flow = instruction.flow;
	search->is_tail_call = instruction.is_tail_call;
	search->is_under_way = flow__goes_on(instruction.flow) || instruction.flow == FLOW_JUMP;
	return true;
}

bool path_search__advance(struct path_search *search)
{
	if (search->steps >=
	    (search->call_depth || search->is_in_callee ? MAX_STEPS_WITH_CALLEES : MAX_STEPS))
		return false;
	search->steps++;
	if (search->is_under_way && path_search__run_instruction(search))
		return true;
	if (!search->pending.count)
		return false;
	search->path = search->pending.items[--search->pending.count];
	search->flow = FLOW_BRANCH;
	search->is_under_way = true;
	return true;
}
