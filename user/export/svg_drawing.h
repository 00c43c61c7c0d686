/* A flame graph as an SVG image, with the root at the top, where a preview begins. It has no
 * script, so trackers show it; details are tooltips. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/vector.h"

/* As a share of the whole width. Anything narrower could not be seen. */
#define SVG_NARROWEST_BOX 0.0002

struct svg_box {
	const char *name;
	char *details; /* The drawing's. */
	uint32_t depth;
	double left, width; /* Shares of the whole width. */
	uint32_t colour;    /* 0xRRGGBB. */
};

/* Its text may be untrusted. */
struct svg_drawing {
	char *title, *subtitle;
	VECTOR(struct svg_box) boxes;
};

void svg_drawing__free(struct svg_drawing *drawing);
void svg_drawing__write(const struct svg_drawing *drawing, FILE *out);

/* The colour that lies `share` of the way from one to the other. */
uint32_t svg_blend(uint32_t from, uint32_t to, double share);
