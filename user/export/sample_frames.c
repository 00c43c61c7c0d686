#include "export/sample_frames.h"

#include "query/words.h"

const char *program_title(const struct profile *profile, uint32_t context_id)
{
	const struct profile_context *context = &profile->contexts.items[context_id];
	const char *name = path_base(profile->programs.items[context->program].exe);

	return *name ? name : or_unknown(context->comm);
}
