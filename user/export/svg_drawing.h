/* A flame graph as an SVG image, with the root at the top, where a preview begins. Details are
 * tooltips. Its script only adds zoom and search, so it is whole where scripts do not run. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "query/call_tree.h"

struct svg_box {
	const char *name;
	char *details; /* The drawing's. */
	uint32_t depth;
	double left, width; /* Shares of the whole width. */
	uint32_t colour;    /* 0xRRGGBB. */
	uint32_t left_out;  /* If it is a gap: the number of siblings that it stands for. */
};

/* Its text may be untrusted. */
struct svg_drawing {
	char *title, *subtitle;
	VECTOR(struct svg_box) boxes;
};

/* A node's width, in any unit. */
typedef double svg_measurer(uint32_t node, const void *closure);
/* A box with only a node's name, details and colour. */
typedef struct svg_box svg_painter(uint32_t node, const void *closure);

/* Lays out the widest nodes, as many as can be seen and fit a bounded size, with gaps for the rest.
 */
void svg_drawing__add_tree(struct svg_drawing *drawing, const struct call_tree *tree,
			   svg_measurer *width_of, svg_painter *paint, const void *closure);
void svg_drawing__free(struct svg_drawing *drawing);
void svg_drawing__write(const struct svg_drawing *drawing, FILE *out);

/* The colour that lies `share` of the way from one to the other. */
uint32_t svg_blend(uint32_t from, uint32_t to, double share);
