/* The generated skeleton, after the types of its variables. */
#pragma once

#include "bpf/records.h"

#include <bpf_programs.skel.h>
