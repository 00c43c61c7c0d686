/*
 * A plain reference for the model: a toy kernel that makes random legal histories, tells the model
 * of them in the real kernel's order, and always knows the truth. Few pids, task addresses and code
 * addresses exist, so all are reused constantly.
 */
#pragma once

#include "model/model.h"

enum {
	TOY_TASKS = 24,
	TOY_IDS = 60,
	TOY_SLOTS = 4,
	TOY_FILES = 6,
	TOY_SLOT_SIZE = 0x1000
};

struct toy_memory {
	struct mapped_file *slots[TOY_SLOTS];
	struct mapped_file *exe;
	bool has_image;
	int users;
};

struct toy_process {
	int32_t pid;
	uint64_t start;
	int tasks, live_tasks;
};

struct toy_task {
	uint64_t number; /* Never reused; 0 in a free place. */
	struct toy_process *process;
	struct toy_memory *memory; /* NULL once it has exited. */
	const char *exe;
	int32_t tid;
	int32_t shown_tid; /* Differs for an exited leader whose tid was taken. */
	int32_t tid_before_exec;
	uint64_t start;
	uint32_t exec_count;
	int exec_step;
	bool is_reaped;
};

struct toy_sample {
	uint64_t time;
	struct task_identity who;
	uint64_t task_number;
	int32_t tid;
	const char *exe;
	bool has_user_stack;
	struct mapped_file *slots[TOY_SLOTS];
};

struct toy_kernel {
	struct model *model;
	unsigned seed;
	int lost_event_percent;
	bool has_gaps;
	uint64_t now, gap_end, task_numbers;
	struct toy_task tasks[TOY_TASKS];
	struct mapped_file files[TOY_FILES];
};

/* Starts one process, which the model learns of by a census. */
void toy_kernel__boot(struct toy_kernel *kernel);
/* Does one random thing. Returns whether that was taking a sample. */
bool toy_kernel__step(struct toy_kernel *kernel, struct toy_sample *sample);
void toy_kernel__take_census(struct toy_kernel *kernel);
/* Gives the model what /proc would show under the program's pid. */
void toy_kernel__repair(struct toy_kernel *kernel, struct program *program);
/* Ends and frees every task. */
void toy_kernel__shut_down(struct toy_kernel *kernel);

static inline uint64_t toy_address(int slot)
{
	return (uint64_t)(slot + 1) * TOY_SLOT_SIZE;
}
