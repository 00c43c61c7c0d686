/* Why a filter left no sample. */
#pragma once

#include "query/query.h"

/* Logs which part of the query's filter matches nothing, and what the profile has instead. */
void mismatch_explain(const struct query *query);
