/* A tally regrouped by any mix of who and where: the tables of `report --by`. */
#pragma once

#include "base/buffer.h"
#include "query/tally.h"

enum dimension {
	BY_EXE,
	BY_PROCESS,
	BY_THREAD,
	BY_COMM,
	BY_CONTAINER, /* Outside one, by systemd's unit. */
	BY_CGROUP,
	BY_WAIT,   /* Its kind, or running. */
	BY_MODULE, /* From here on, they are of code. */
	BY_FUNCTION,
	BY_FILE,
	BY_LINE, /* Of a function, so that code with no lines still has rows that say something. */
	BY_LANGUAGE,
	DIMENSION_COUNT,
};

/* In the order that they are shown; each at most once. */
struct dimensions {
	enum dimension items[DIMENSION_COUNT];
	size_t count;
};

static inline struct dimensions one_dimension(enum dimension dimension)
{
	return (struct dimensions){ { dimension }, 1 };
}

/* As --by spells it. */
const char *dimension_key(enum dimension dimension);
bool dimensions__have(const struct dimensions *dimensions, enum dimension dimension);
/* Whether rows stand for code, and so have a total apart from their self. */
bool dimensions__have_code(const struct dimensions *dimensions);
/* Whether rows stand for threads, or groups of them. */
bool dimensions__have_owner(const struct dimensions *dimensions);

struct breakdown_row {
	uint32_t group;
	uint32_t context;	 /* The busiest of those that it stands for. */
	uint32_t function, line; /* These four are of the first frame that it stands for. */
	const char *file;
	unsigned activity;
	struct amount self, total; /* Recursion counts once. */
	uint64_t self_by_activity[ACTIVITY_COUNT];
	uint64_t with_kernel; /* What its self would be with the kernel folded into its callers. */
};

struct breakdown {
	VECTOR(struct breakdown_row) rows; /* The largest self first, then by total. */
	uint32_t *groups; /* By context; equal for those that agree in every dimension. */
};

/* The tally must have the keys that the dimensions need. */
void breakdown__build(struct breakdown *breakdown, const struct query *query,
		      const struct tally *tally, const struct dimensions *dimensions);
void breakdown__sort_by_total(struct breakdown *breakdown);
void breakdown__sort_by_self_with_kernel(struct breakdown *breakdown);
void breakdown__free(struct breakdown *breakdown);

/* Appends what a row is called in one dimension, as untrusted bytes. */
void breakdown_row__add_label(const struct breakdown_row *row, const struct query *query,
			      enum dimension dimension, struct buffer *label);
