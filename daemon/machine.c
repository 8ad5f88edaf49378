#include "daemon/machine.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <stdio.h>

/* The first CPU's entry in /proc/cpuinfo, whose keys vary by architecture. */
static void read_first_cpu(struct opd_machine_text *text, uint64_t *khz)
{
	FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
	if (!cpuinfo)
		return;
	char line[256];
	while (fgets(line, sizeof(line), cpuinfo) && line[0] != '\n') {
		char *value = line;
		const char *key = op_trim(strsep(&value, ":"));
		if (!value)
			continue;
		if (strcmp(key, "model name") == 0 || strcmp(key, "cpu") == 0)
			snprintf(text->cpu_name, sizeof(text->cpu_name), "%s",
				 op_trim(value));
		else if (strcmp(key, "cpu MHz") == 0 ||
			 strcmp(key, "clock") == 0)
			*khz = (uint64_t)(strtod(value, NULL) * 1000);
	}
	fclose(cpuinfo);
}

struct op_machine opd_machine_describe(struct opd_machine_text *text)
{
	*text = (struct opd_machine_text){ 0 };
	uname(&text->system);
	snprintf(text->cpu_name, sizeof(text->cpu_name), "%s",
		 text->system.machine);
	struct op_machine machine = {
		.host = text->system.nodename,
		.architecture = text->system.machine,
		.kernel = text->system.release,
		.boot_id =
			op_file_read_line("/proc/sys/kernel/random/boot_id",
					  text->boot_id, sizeof(text->boot_id)),
		.cpu_name = text->cpu_name,
	};
	read_first_cpu(text, &machine.cpu_khz);
	char line[32];
	uint64_t highest;
	if (op_parse_number(op_file_read_line("/sys/devices/system/cpu/cpu0/"
					      "cpufreq/cpuinfo_max_freq",
					      line, sizeof(line)),
			    UINT32_MAX, &highest))
		machine.cpu_khz = highest;
	return machine;
}

uint32_t opd_machine_cpu_limit(void)
{
	/* A list such as "0-3,8-11". sysconf() alone would miss the gap. */
	char line[256];
	const char *list = op_file_read_line("/sys/devices/system/cpu/present",
					     line, sizeof(line));
	const char *last = list + strlen(list);
	while (last > list && !strchr(",-", last[-1]))
		last--;
	uint64_t highest;
	return op_parse_number(last, UINT16_MAX, &highest)
		       ? (uint32_t)highest + 1
		       : (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
}
