/* Print the name and code of each event that libpfm4 has for these cores. */
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>

int main(void)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return 1;
	for (int id = 0; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (pfm_get_pmu_info(id, &pmu) || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int i = pmu.first_event; i >= 0;
		     i = pfm_get_event_next(i)) {
			pfm_event_info_t event = { .size = sizeof(event) };
			if (!pfm_get_event_info(i, PFM_OS_NONE, &event))
				printf("%s %" PRIu64 "\n", event.name,
				       event.code);
		}
	}
	return 0;
}
