#include "daemon/status.h"

#include "libop/cleanup.h"

#include <inttypes.h>

static void print_if_set(FILE *out, const char *title, uint32_t value)
{
	if (value)
		fprintf(out, "%s: %" PRIu32 "\n", title, value);
}

void opd_status_print(FILE *out, const struct op_settings *settings)
{
	fprintf(out, "Session-dir: %s\n", settings->session_dir);
	if (!settings->events.count)
		fputs("Event 0: default\n", out);
	for (size_t i = 0; i < settings->events.count; i++)
		fprintf(out, "Event %zu: %s\n", i, settings->events.items[i]);
	uint32_t separate = settings->separate;
	fprintf(out, "Separate options:%s%s%s%s%s\n", separate ? "" : " none",
		separate & OP_SEPARATE_LIBRARY ? " library" : "",
		separate & OP_SEPARATE_KERNEL ? " kernel" : "",
		separate & OP_SEPARATE_THREAD ? " thread" : "",
		separate & OP_SEPARATE_CPU ? " cpu" : "");
	fprintf(out, "vmlinux file: %s\n",
		settings->vmlinux ? settings->vmlinux : "none");
	OP_AUTO_FREE char *images = op_list_join(&settings->image_filter);
	fprintf(out, "Image filter: %s\n", images && *images ? images : "none");
	fprintf(out, "Call-graph depth: %" PRIu32 "\n", settings->depth);
	print_if_set(out, "Buffer size", settings->buffer_size);
	print_if_set(out, "CPU buffer watershed", settings->buffer_watershed);
	print_if_set(out, "CPU buffer size", settings->cpu_buffer_size);

	print_if_set(out, "Frequency", settings->frequency);
	if (settings->depth || settings->waits)
		fprintf(out, "Unwind method: %s\n",
			settings->unwind == OP_UNWIND_FP ? "fp" : "cfi");
	if (settings->waits)
		fputs("Waits: recorded, with stacks\n", out);
	print_if_set(out, "Stack size", settings->stack_size);
	print_if_set(out, "Flush interval", settings->flush_interval);
}
