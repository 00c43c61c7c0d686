/* Keeps every allocator that the target maps probed, in the target's processes and no others. */
#pragma once

#include "capture/files/file_cache.h"
#include "capture/memory/probe_set.h"
#include "capture/output/output.h"
#include "model/model.h"

struct allocator_probes;

/* What they are given must outlive them. Logs its failure. */
int allocator_probes__new(const struct bpf_program *program, struct memory_controls *controls,
			  const struct output_file *file, struct allocator_probes **result);
/* Accepts NULL. */
void allocator_probes__free(struct allocator_probes *probes);

/* These note what allocator_probes__update has to do. */
void allocator_probes__expect_command(struct allocator_probes *probes, char *const *command);
void allocator_probes__meet_file(struct allocator_probes *probes, struct mapped_file *mapped);
void allocator_probes__meet_task(struct allocator_probes *probes, const struct task_event *event,
				 const struct thread *thread);
void allocator_probes__release_process(struct allocator_probes *probes,
				       const struct process *process);

/* What could not be probed is told in the file, as soon as there is one. */
void allocator_probes__update(struct allocator_probes *probes, struct model *model);

/* Whether what the code at a file's link-time address maps is an allocator's or the loader's own.
 */
bool allocator_probes__maps_for_itself(const struct allocator_probes *probes, const char *path,
				       uint64_t address);
/* What a trap takes, or 0 if that is unknown. */
uint64_t allocator_probes__trap_ns(const struct allocator_probes *probes);
/* Whether any of the target's files has had an allocator. */
bool allocator_probes__have_met_any(const struct allocator_probes *probes);
