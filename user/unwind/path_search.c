#include "unwind/path_search.h"

enum {
	MAX_STEPS = 2000,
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

static bool path_search__run_instruction(struct path_search *search)
{
	struct path *path = &search->path;
	const struct location sp = path->registers[path->machine->sp];
	uint64_t *visited =
		table__slot(&search->visited, path->pc, (uint64_t)sp.offset << 8 | sp.base);
	struct instruction instruction;

	if ((*visited)++ || !code__decode(search->code, path->pc, &instruction) ||
	    instruction.flow == FLOW_UNKNOWN || !path__run(path, &instruction))
		return false;
	if (instruction.flow == FLOW_JUMP) {
		path->pc = instruction.target;
	} else if (instruction.flow == FLOW_BRANCH && search->pending.count < MAX_PENDING_PATHS) {
		vector_push(&search->pending, *path);
		vector_last(&search->pending)->pc = instruction.target;
	}
	search->flow = instruction.flow;
	search->is_under_way = instruction.flow != FLOW_RETURN;
	return true;
}

bool path_search__advance(struct path_search *search)
{
	if (search->steps == MAX_STEPS)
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
