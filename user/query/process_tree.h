/* The processes of a profile as a family tree, each with its threads and programs. */
#pragma once

#include "query/tally.h"

struct tree_thread {
	profile_ref ref;
	uint64_t life_ns;	 /* Within the query's times. */
	uint64_t samples, value; /* Of the query's event. */
	uint64_t activity_ns[ACTIVITY_COUNT];
};

/* As a link, 0 is none. */
struct tree_process {
	profile_ref parent, first_child, next_sibling; /* Among those that are shown. */
	profile_ref cgroup;			       /* The latest that it was seen in. */
	uint32_t depth;
	uint64_t value;
	uint64_t activity_ns[ACTIVITY_COUNT];
	uint64_t family_cpu_ns; /* With its descendants that pass the filter, shown or not. */
	bool has_family;
	VECTOR(struct tree_thread) threads; /* Those that pass the filter, by start. */
	VECTOR(profile_ref) programs;	    /* By start. */
};

struct tree_options {
	bool by_cpu;	       /* Order siblings by their families' CPU time, not by start. */
	size_t most_processes; /* Keep only the busiest; 0 keeps all. */
	bool part_of_profile;  /* The scheduler's counts cover more than was loaded. */
};

struct process_tree {
	VECTOR(struct tree_process) processes; /* As the profile's table. */
	VECTOR(profile_ref) order;	       /* Those that are shown, depth first. */
	size_t hidden_count;		       /* Those that `most_processes` left out. */
};

/*
 * CPU time is the scheduler's count where that is known and the query covers a thread's whole
 * time, else what was sampled. A failure is logged. Free the result either way.
 */
int process_tree__build(struct process_tree *tree, struct query *query,
			struct tree_options options);
void process_tree__free(struct process_tree *tree);
