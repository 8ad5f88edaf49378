#include "libpp/progress.h"

struct pp_progress pp_progress;

void pp_progress_begin(const char *stage, size_t total)
{
	pp_progress.done = 0;
	pp_progress.total = total;
	pp_progress.stage = stage;
}

void pp_progress_step(void)
{
	pp_progress.done++;
}
