/* The part of `opreport --stats` that says which images lack symbols. */
#include "libop/cleanup.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"

#include <inttypes.h>

#define WIDTH 11
#define REASON_WIDTH 15

enum reason {
	MISSING,
	OTHER_BUILD,
	UNREADABLE,
	STRIPPED,
	NO_MAP,
	HIDDEN_KERNEL,
	NO_SYMBOL,
	REASONS
};

static const struct {
	const char *name, *remedy;
} reasons[REASONS] = {
	[MISSING] = { "missing", "give the file's directory with --image-path "
				 "or --root, or set DEBUGINFOD_URLS" },
	[OTHER_BUILD] = { "another build",
			  "give the recorded build's directory with "
			  "--image-path, or record again" },
	[UNREADABLE] = { "unreadable",
			 "get permission to read the file, or reinstall it" },
	[STRIPPED] = { "stripped",
		       "install its debug package, give an unstripped copy "
		       "with --image-path, or set DEBUGINFOD_URLS" },
	[NO_MAP] = { "no JIT map",
		     "record again, with the runtime writing a perf map or a "
		     "jitdump file, as by `node --perf-basic-prof`" },
	[HIDDEN_KERNEL] = { "hidden kernel",
			    "record again as root, with kernel.kptr_restrict "
			    "below 2, or with --vmlinux" },
	[NO_SYMBOL] = { "no symbol",
			"the image has names, but none for this code; in "
			"assembly, give each function a .type and a .size" },
};

struct cost {
	uint64_t samples;
	uint32_t image;
};

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	return a->samples != b->samples ? OP_COMPARE(b->samples, a->samples)
					: OP_COMPARE(a->image, b->image);
}

static enum reason reason_for(const struct pp_profile *profile, uint32_t id)
{
	const struct pp_image *image = &profile->dataset.images.items[id];
	const struct pp_binary *binary = &profile->names.binaries[id];
	if (image->record.kind == OP_IMAGE_ANONYMOUS)
		return image->saved.count ? NO_SYMBOL : NO_MAP;
	switch (binary->state) {
	case PP_BINARY_UNUSED:
		return pp_image_is_kernel(image) ? HIDDEN_KERNEL : MISSING;
	case PP_BINARY_MISSING:
		return MISSING;
	case PP_BINARY_MISMATCH:
		return OTHER_BUILD;
	case PP_BINARY_UNREADABLE:
		return UNREADABLE;
	default:
		return binary->stripped ? STRIPPED : NO_SYMBOL;
	}
}

static void put_row(FILE *out, uint64_t samples, uint64_t total,
		    const char *reason, const char *image)
{
	struct pp_line line = { out, 0 };
	pp_number_cell(&line, samples, WIDTH);
	pp_percent_cell(&line, (double)samples / (double)total * 100, WIDTH);
	pp_cell(&line, reason, REASON_WIDTH);
	pp_cell(&line, image, 0);
	pp_end_line(&line);
}

static void put_costs(const struct pp_report *report, const struct cost *costs,
		      uint64_t total)
{
	const struct pp_profile *profile = report->profile;
	FILE *out = report->out;
	bool shown[REASONS] = { 0 };
	fprintf(out, "%-*s%-*s%-*simage\n", WIDTH, "samples", WIDTH, "%",
		REASON_WIDTH, "reason");
	for (; costs->samples && (double)costs->samples / (double)total * 100 >=
					 report->style->order.threshold;
	     costs++) {
		enum reason reason = reason_for(profile, costs->image);
		shown[reason] = true;
		put_row(out, costs->samples, total, reasons[reason].name,
			profile->image_names[costs->image].full);
	}
	for (size_t i = 0; i < REASONS; i++)
		if (shown[i])
			fprintf(out, "  %s: %s\n", reasons[i].name,
				reasons[i].remedy);
}

int pp_write_unnamed(const struct pp_report *report, struct op_error *err)
{
	const struct pp_profile *profile = report->profile;
	const struct pp_dataset *dataset = &profile->dataset;
	size_t count = dataset->images.count;
	OP_AUTO_FREE struct cost *costs = calloc(count + 1, sizeof(*costs));
	if (!costs)
		return op_out_of_memory(err);
	uint64_t total = 0, unnamed = 0;
	OP_EACH(sample, &profile->samples) {
		if (!pp_is_shown(profile, sample))
			continue;
		const struct pp_symbol *symbol =
			pp_function_symbol(profile, sample->function);
		total += sample->tally.count;
		if ((symbol->name && !symbol->by_address) ||
		    dataset->images.items[symbol->image].record.kind ==
			    OP_IMAGE_LABEL)
			continue;
		unnamed += sample->tally.count;
		costs[symbol->image].image = symbol->image;
		costs[symbol->image].samples += sample->tally.count;
	}
	op_sort(costs, count, sizeof(*costs), compare_costs);
	fprintf(report->out,
		"\nWithout symbols: %" PRIu64 " of %" PRIu64
		" selected samples\n",
		unnamed, total);
	if (unnamed)
		put_costs(report, costs, total);
	return 0;
}
