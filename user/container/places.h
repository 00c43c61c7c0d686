/* The folders in which runtimes may keep their state, whether or not they exist yet. */
#pragma once

#include "container/resolver.h"

struct place {
	enum state_kind kind;
	char *folder;
};

struct places {
	VECTOR(struct place) all; /* In the order of search. */
	char *host;		  /* What absolute paths of the host are beneath. */
};

void places__init(struct places *places, const struct container_roots *roots);
/* Where that user's rootless runtimes keep theirs. */
void places__init_user(struct places *places, const struct places *system, uint32_t uid);
void places__free(struct places *places);
