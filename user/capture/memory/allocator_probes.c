#include "capture/memory/allocator_probes.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/guarded_file.h"
#include "capture/files/command_files.h"
#include "capture/memory/trap_cost.h"

/* A probed file is held open, which keeps its filesystem from going. */
#define UNMAPPED_FILE_LIFE (10 * SECOND)

enum {
	MOST_VERDICTS = 1 << 14,
	MOST_TROUBLES = 16,
};

/* Flags, of a binary that has been read. */
enum verdict {
	WAS_READ = 1,
	IS_ALLOCATOR = 2,
	MAPS_FOR_ITSELF = 4,
};

struct probed_file {
	int fd;
	struct stat status;
	char *path;
	struct allocator allocator;
	struct mapped_file *mapped; /* The latest, with a reference; NULL if it is only expected. */
	uint64_t mapped_at;	    /* When it was last known to be. */
	bool was_tried;
};

/* A descriptor from probe_set__follow. */
struct follower {
	int fd;
	uint32_t set;
	bool is_inherited;
};

typedef VECTOR(struct follower) follower_list;
typedef VECTOR(struct allocator_site) site_list;

struct task {
	uint64_t process; /* Its serial. */
	int32_t tid;
	bool is_inherited;
};

typedef VECTOR(struct task) task_list;

struct allocator_probes {
	const struct bpf_program *program;
	struct memory_controls *controls;
	const struct output_file *file;
	struct probe_registry registry;
	struct probe_set timed_set;
	uint64_t trap_ns;

	struct table verdicts;	  /* By a binary's identity. */
	struct table own_mappers; /* By the hash of a path. */
	VECTOR(struct probed_file *) files;
	struct probe_set sets[MAX_PROBE_SETS];		  /* By cookie. */
	const struct probed_file *owners[MAX_PROBE_SETS]; /* NULL for a free one. */
	struct table followers;				  /* Lists, by a process's serial. */
	task_list new_tasks;
	struct string_pool troubles;
	size_t troubles_told;
	uint64_t told_in_epoch;
	bool has_met_any;
};

int allocator_probes__new(const struct bpf_program *program, struct memory_controls *controls,
			  const struct output_file *file, struct allocator_probes **result)
{
	struct allocator_probes *probes = NEW(struct allocator_probes);
	const int error = probe_registry__open(&probes->registry);

	if (error) {
		allocator_probes__free(probes);
		return error;
	}
	probes->program = program;
	probes->controls = controls;
	probes->file = file;
	probes->trap_ns = trap_cost_measure(&probes->registry, program, &probes->timed_set);
	*result = probes;
	return 0;
}

static void note_trouble(struct allocator_probes *probes, char *text)
{
	if (probes->troubles.strings.count < MOST_TROUBLES)
		string_pool__intern(&probes->troubles, text);
	free(text);
}

static void close_set(struct allocator_probes *probes, uint32_t set)
{
	memset(probes->controls->roles[set], ROLE_NONE, SITE_SPAN);
	table_for_each(entry, &probes->followers) {
		follower_list *list = table_entry__pointer(entry);

		for (size_t i = list->count; i-- > 0;)
			if (list->items[i].set == set) {
				close(list->items[i].fd);
				list->items[i] = list->items[--list->count];
			}
	}
	probe_set__close(&probes->sets[set], &probes->registry);
	probes->owners[set] = NULL;
}

static void close_sets_of(struct allocator_probes *probes, const struct probed_file *file)
{
	for (uint32_t set = 0; set < MAX_PROBE_SETS; set++)
		if (probes->owners[set] == file)
			close_set(probes, set);
}

static void drop_file(struct allocator_probes *probes, size_t index)
{
	struct probed_file *file = probes->files.items[index];

	probes->files.items[index] = probes->files.items[--probes->files.count];
	close_sets_of(probes, file);
	mapped_file__put(file->mapped);
	allocator__free(&file->allocator);
	cleanup_close(&file->fd);
	free(file->path);
	free(file);
}

static void free_followers(follower_list *list)
{
	vector_for_each(follower, list)
		close(follower->fd);
	vector_free(list);
	free(list);
}

void allocator_probes__free(struct allocator_probes *probes)
{
	if (!probes)
		return;
	while (probes->files.count)
		drop_file(probes, 0);
	table_for_each(entry, &probes->followers)
		free_followers(table_entry__pointer(entry));
	probe_set__close(&probes->timed_set, &probes->registry);
	probe_registry__close(&probes->registry);
	table__free(&probes->verdicts);
	table__free(&probes->own_mappers);
	table__free(&probes->followers);
	vector_free(&probes->files);
	vector_free(&probes->new_tasks);
	string_pool__free(&probes->troubles);
	free(probes);
}

static bool has_same_contents(const struct stat *one, const struct stat *other)
{
	return one->st_size == other->st_size &&
	       timespec_ns(one->st_mtim) == timespec_ns(other->st_mtim);
}

/* NULL if the file has no allocator. */
static struct probed_file *meet(struct allocator_probes *probes, struct binary *binary, int fd,
				const char *path)
{
	const struct binary_identity identity = binary__identity(binary);
	AUTO(allocator__free) struct allocator allocator = { 0 };
	uint64_t verdict = table__get(&probes->verdicts, identity.words[0], identity.words[1]);
	struct stat status;

	if (!verdict) {
		allocator__read(&allocator, binary);
		verdict = WAS_READ | (allocator.sites.count ? IS_ALLOCATOR : 0) |
			  (allocator.maps_for_itself ? MAPS_FOR_ITSELF : 0);
		if (probes->verdicts.count == MOST_VERDICTS)
			table__free(&probes->verdicts);
		table__put(&probes->verdicts, identity.words[0], identity.words[1], verdict);
	}
	if ((verdict & MAPS_FOR_ITSELF) && probes->own_mappers.count < MOST_VERDICTS)
		table__put(&probes->own_mappers, hash_bytes(path, strlen(path)), 0, true);
	if (!(verdict & IS_ALLOCATOR) || file_cached_status(fd, &status))
		return NULL;
	vector_for_each(known, &probes->files)
		if (file_is_same(&(*known)->status, &status) &&
		    has_same_contents(&(*known)->status, &status))
			return *known;
	if (!allocator.sites.count)
		allocator__read(&allocator, binary);
	struct probed_file *file = NEW(struct probed_file);

	*file = (struct probed_file){ .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
				      .status = status,
				      .path = string_copy(path),
				      .allocator = allocator };
	allocator = (struct allocator){ 0 };
	vector_push(&probes->files, file);
	return file;
}

static void expect_file(void *probes, int fd, const char *path, UNUSED struct binary *program)
{
	struct binary *binary = NULL;

	if (!guarded_is_remote(fd) && binary__open(fcntl(fd, F_DUPFD_CLOEXEC, 0), &binary) == 0)
		meet(probes, binary, fd, path);
	binary__put(binary);
}

void allocator_probes__expect_command(struct allocator_probes *probes, char *const *command)
{
	command_files_visit(command, expect_file, probes);
}

void allocator_probes__meet_file(struct allocator_probes *probes, struct mapped_file *mapped)
{
	struct probed_file *file =
		mapped->kind == MAPPED_FILE && mapped->binary
			? meet(probes, mapped->binary, cached_file__fd(mapped), mapped->path)
			: NULL;

	if (!file)
		return;
	probes->has_met_any = true;
	mapped_file__get(mapped);
	mapped_file__put(file->mapped);
	file->mapped = mapped;
	file->mapped_at = clock_now();
}

/* It may take with it the probes of a process that is still waiting for its own. */
static void meet_exit(struct allocator_probes *probes, int32_t tid)
{
	bool is_any_waiting = false;

	vector_for_each(task, &probes->new_tasks) {
		task->tid = task->tid == tid ? 0 : task->tid;
		is_any_waiting |= task->tid && !table__get(&probes->followers, task->process, 0);
	}
	for (uint32_t set = 0; is_any_waiting && set < MAX_PROBE_SETS; set++)
		if (probes->sets[set].is_swappable)
			note_trouble(
				probes,
				string_copy(
					"Before Linux 6.12, a new process can lose its probes for a moment when a related process exits. A few allocations may be missing, and a few freed blocks may show as held."));
}

/* A process that inherited its probes gets its own too. It may lose those to a set-user-id program,
 * to an ancestor's end, or by swapping (probe_set.h). */
void allocator_probes__meet_task(struct allocator_probes *probes, const struct task_event *event,
				 const struct thread *thread)
{
	const bool is_stranger = event->kind == EVENT_ENTER_CGROUP ||
				 (event->kind == EVENT_PRESENT && event->origin.newly_marked) ||
				 (event->kind == EVENT_BORN && !event->origin.parent.task);
	const bool is_new_program = event->kind == EVENT_EXEC ||
				    (event->kind == EVENT_BORN && event->who.pid == event->who.tid);
	const struct task task = { thread->process->entity.serial, event->who.tid, is_stranger };

	if (event->kind == EVENT_EXIT)
		meet_exit(probes, task.tid);
	if ((is_stranger || is_new_program) && task.tid > 0 && !(event->who.flags & TASK_IS_KERNEL))
		vector_push(&probes->new_tasks, task);
}

void allocator_probes__release_process(struct allocator_probes *probes,
				       const struct process *process)
{
	follower_list *list = table__get_pointer(&probes->followers, process->entity.serial, 0);

	vector_for_each(task, &probes->new_tasks)
		if (task->process == process->entity.serial)
			task->tid = 0;
	if (!list)
		return;
	table__remove(&probes->followers, process->entity.serial, 0);
	free_followers(list);
}

static void follow(struct allocator_probes *probes, uint32_t set, const struct task *task)
{
	const int fd =
		task->tid ? probe_set__follow(&probes->sets[set], task->tid, task->is_inherited)
			  : -ESRCH;

	if (fd < 0 && fd != -ESRCH)
		note_trouble(
			probes,
			string_format(
				"Some processes could not be probed (%s), so their allocations may be missing, and blocks that they freed may show as held.",
				strerror(-fd)));
	if (fd < 0)
		return;
	follower_list *list =
		table__get_pointer(&probes->followers, task->process, 0) ?: NEW(follower_list);

	table__put_pointer(&probes->followers, task->process, 0, list);
	vector_for_each(follower, list)
		if (follower->set == set && !follower->is_inherited && !task->is_inherited) {
			close(follower->fd);
			follower->fd = fd;
			return;
		}
	vector_push(list, (struct follower){ fd, set, task->is_inherited });
}

static void list_thread(void *closure, struct entity *entity)
{
	const struct thread *thread = (struct thread *)entity;
	task_list *tasks = closure;

	if (entity->kind == ENTITY_THREAD && !thread->end && thread->tid > 0 &&
	    !(thread->flags & TASK_IS_KERNEL))
		vector_push(tasks,
			    (struct task){ thread->process->entity.serial, thread->tid, true });
}

/* Moves to `taken` as many sites as can share a set, in which their low bits tell their roles. */
static void take_unlike_sites(site_list *sites, site_list *taken)
{
	uint8_t roles[SITE_SPAN] = { 0 };
	size_t kept = 0;

	taken->count = 0;
	vector_for_each(site, sites) {
		uint8_t *role = &roles[site->offset % SITE_SPAN];

		*role = *role ?: site->role;
		if (*role == site->role)
			vector_push(taken, *site);
		else
			sites->items[kept++] = *site;
	}
	sites->count = kept;
}

/* Returns its cookie. */
static int open_set(struct allocator_probes *probes, const struct probed_file *file,
		    const site_list *sites, const task_list *tasks)
{
	AUTO_FREE int32_t *tids = memory_new(tasks->count + 1, sizeof(*tids));
	uint32_t set = 0;

	while (set < MAX_PROBE_SETS && probes->owners[set])
		set++;
	if (set == MAX_PROBE_SETS)
		return -EMFILE;
	for (size_t i = 0; i < tasks->count; i++)
		tids[i] = tasks->items[i].tid;
	const int error = probe_set__open(&probes->sets[set], &probes->registry,
					  &(struct probe_request){ file->fd, sites->items,
								   sites->count, probes->program,
								   set, tids, tasks->count });

	if (error)
		return error;
	probes->owners[set] = file;
	vector_for_each(task, tasks)
		follow(probes, set, task);
	return (int)set;
}

struct placed_site {
	uint8_t *slot;
	enum site_role role;
};

static int probe_file(struct allocator_probes *probes, const struct probed_file *file,
		      const task_list *tasks)
{
	site_list left = { 0 }, taken = { 0 };
	VECTOR(struct placed_site) placed = { 0 };
	/* The kernel would read it with locks held that a silent server would keep. */
	int set = guarded_is_remote(file->fd) ? -EREMOTE : 0;

	vector_for_each(site, &file->allocator.sites)
		vector_push(&left, *site);
	while (set >= 0 && left.count) {
		take_unlike_sites(&left, &taken);
		set = open_set(probes, file, &taken, tasks);
		for (size_t i = 0; set >= 0 && i < taken.count; i++)
			vector_push(&placed,
				    (struct placed_site){
					    &probes->controls->roles[set][taken.items[i].offset %
									  SITE_SPAN],
					    taken.items[i].role });
	}
	/* Only now, and the frees first, so that no block is seen to come but not to go. */
	for (int is_free = true; set >= 0 && is_free >= 0; is_free--)
		vector_for_each(site, &placed)
			if (is_free ? site->role == ROLE_FREE || site->role >= ROLE_RETURN : true)
				__atomic_store_n(site->slot, site->role, __ATOMIC_RELEASE);
	if (set < 0)
		close_sets_of(probes, file);
	vector_free(&left);
	vector_free(&taken);
	vector_free(&placed);
	return MIN(set, 0);
}

static void try_file(struct allocator_probes *probes, struct probed_file *file, struct model *model)
{
	task_list tasks = { 0 };

	model__visit(model, list_thread, &tasks);
	const int error = probe_file(probes, file, &tasks);

	vector_free(&tasks);
	/* With no thread left, it is tried again when one comes. */
	file->was_tried = error != -ESRCH;
	if (error && error != -ESRCH && file->mapped)
		note_trouble(
			probes,
			string_format(
				"The allocator in %.200s could not be probed (%s), so only the memory that it maps is counted.",
				file->path,
				error == -EREMOTE ? "it is on a network or FUSE filesystem"
						  : strerror(-error)));
	else if (probes->file->writer)
		note_trouble(
			probes,
			string_format(
				"The allocator in %.200s was probed only a moment after it was loaded, so its first allocations are missing.",
				file->path));
}

/* Probes at the old places of a file that has been rewritten would corrupt what is there now. */
static bool is_obsolete(struct probed_file *file, uint64_t now)
{
	struct stat status;

	if (file_cached_status(file->fd, &status) || !has_same_contents(&status, &file->status))
		return true;
	if (!file->mapped || file->mapped->references > 1)
		file->mapped_at = now;
	return now - file->mapped_at > UNMAPPED_FILE_LIFE &&
	       (!status.st_nlink || !file_root__is_own(cached_file_of(file->mapped)->origin.root));
}

/* Each file has them all, so that it stands alone. */
static void tell_troubles(struct allocator_probes *probes)
{
	if (probes->told_in_epoch != probes->file->epoch)
		probes->troubles_told = 0;
	probes->told_in_epoch = probes->file->epoch;
	while (probes->file->writer && probes->troubles_told < probes->troubles.strings.count)
		output_file__advise(probes->file,
				    string_pool__get(&probes->troubles, ++probes->troubles_told));
}

void allocator_probes__update(struct allocator_probes *probes, struct model *model)
{
	const uint64_t now = clock_now();
	const bool has_new_tasks = probes->new_tasks.count;

	for (size_t i = probes->files.count; i-- > 0;)
		if (is_obsolete(probes->files.items[i], now))
			drop_file(probes, i);
	vector_for_each(task, &probes->new_tasks)
		for (uint32_t set = 0; set < MAX_PROBE_SETS; set++)
			if (probes->owners[set])
				follow(probes, set, task);
	probes->new_tasks.count = 0;
	vector_for_each(file, &probes->files)
		if (!(*file)->was_tried && (has_new_tasks || model__size(model).live_threads))
			try_file(probes, *file, model);
	tell_troubles(probes);
}

bool allocator_probes__maps_for_itself(const struct allocator_probes *probes, const char *path,
				       uint64_t address)
{
	vector_for_each(file, &probes->files)
		vector_for_each(range, &(*file)->allocator.mappers)
			if (address - range->start < range->size && (*file)->mapped &&
			    strcmp((*file)->mapped->path, path) == 0)
				return true;
	return table__get(&probes->own_mappers, hash_bytes(path, strlen(path)), 0);
}

uint64_t allocator_probes__trap_ns(const struct allocator_probes *probes)
{
	return probes->trap_ns;
}

bool allocator_probes__have_met_any(const struct allocator_probes *probes)
{
	return probes->has_met_any;
}
