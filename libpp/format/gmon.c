/*
 * gprof adds up histogram records with the same range, and takes any number
 * that do not overlap. So only the code around samples gets bins, and a range
 * is repeated until its fullest bin has been written.
 */
#include "libpp/format/gmon.h"

#include "libop/cleanup.h"
#include "libpp/model/graph.h"
#include "libpp/symbols/binary.h"

#include <inttypes.h>

#define GMON_VERSION 1
#define TAG_HISTOGRAM 0
#define TAG_ARC 1
/* Bytes of code in a bin: gprof's unit, and so the least that it can tell. */
#define BIN 2
/* gprof's time grows with records times symbols; small gaps are filled. */
#define MAX_GAP 1024
/* A range ends at the next function after this, to make repeats cheap. */
#define USUAL_RANGE 16384
/* A function that claims to be larger is taken as it was sampled. */
#define MAX_FUNCTION_SIZE (UINT64_C(4) << 20)

struct range {
	uint64_t low, high; /* multiples of BIN */
};

struct bin {
	uint64_t address, count;
	struct range function;
};

struct gmon {
	struct op_buffer *out;
	const struct pp_profile *profile;
	uint32_t image;
	size_t address_size;
	double least_weight; /* of a function's samples, to be listed */
	OP_ARRAY(struct bin) bins;
};

static void release(struct gmon *gmon)
{
	op_array_free(&gmon->bins);
}

static uint32_t image_of(const struct pp_profile *profile,
			 const struct pp_sample *sample)
{
	return pp_location_at(&profile->dataset, sample->row.location)->image;
}

static int reject_choice(const struct pp_profile *profile, uint32_t first,
			 uint32_t second, struct op_error *err)
{
	const char *name =
		pp_image_title(&profile->dataset.images.items[first]);
	const char *other =
		pp_image_title(&profile->dataset.images.items[second]);
	if (strcmp(name, other) == 0) {
		op_reject(err,
			  "gprof reads one binary, and there are samples "
			  "of several builds of %s",
			  name);
		return op_advise(err, "Record the build that you want in a "
				      "session of its own.");
	}
	op_reject(err,
		  "gprof reads one binary, and there are samples of several, "
		  "such as %s and %s",
		  name, other);
	return op_advise(err, "Name one, as in `opgprof ./PROGRAM` or `opgprof "
			      "lib-image:PATH`; `opreport -f` lists them.");
}

static int choose_image(struct gmon *gmon, struct op_error *err)
{
	const struct pp_profile *profile = gmon->profile;
	const struct pp_sample *first = profile->samples.items;
	const struct pp_sample *other_owner = NULL;
	bool one_image = true;
	OP_EACH(sample, &profile->samples) {
		one_image &=
			image_of(profile, sample) == image_of(profile, first);
		if (sample->owner != first->owner)
			other_owner = sample;
	}
	if (!one_image && other_owner)
		return reject_choice(profile, first->owner, other_owner->owner,
				     err);
	gmon->image = one_image ? image_of(profile, first) : first->owner;
	return 0;
}

static int check_event(const struct pp_profile *profile, struct op_error *err)
{
	if (profile->classes.count == 1)
		return 0;
	const struct op_event *events = profile->dataset.events.items;
	const struct op_event *first = &events[profile->classes.items[0].event];
	const struct op_event *other = &events[profile->classes.items[1].event];
	op_reject(err,
		  "gprof reads one event, and there are several, such as "
		  "%s:%" PRIu64 " and %s:%" PRIu64,
		  first->name, first->count, other->name, other->count);
	return op_advise(err, "Pick one with event:NAME or count:NUMBER.");
}

/* gprof expects the byte order and the address size of the binary. */
static int read_target(struct gmon *gmon, struct op_error *err)
{
	const struct op_image *record =
		&gmon->profile->dataset.images.items[gmon->image].record;
	const char *path = gmon->profile->names.binaries[gmon->image].path;
	if (!path) {
		op_reject(err, "there is no binary with samples for %s",
			  record->path);
		return op_advise(err,
				 "Name its directory with --image-path, or "
				 "pick a library with lib-image:PATH.");
	}
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	if (pp_elf_file_open(&file, path, record->embedded_offset, err) < 0)
		return op_wrap(err, "cannot read %s", path);
	gmon->out->big_endian = file.elf.big_endian;
	gmon->address_size = file.elf.wide ? 8 : 4;
	return 0;
}

static bool is_listed(const struct gmon *gmon, uint32_t function)
{
	const struct pp_profile *profile = gmon->profile;
	struct pp_counts self = pp_function_at(profile, function)->self;
	return pp_function_symbol(profile, function)->image == gmon->image &&
	       (double)pp_counts_total(self).weight >= gmon->least_weight;
}

static void set_threshold(struct gmon *gmon, double percent)
{
	uint64_t total = 0;
	OP_EACH(sample, &gmon->profile->samples)
		if (image_of(gmon->profile, sample) == gmon->image)
			total += sample->tally.weight;
	gmon->least_weight = (double)total * percent / 100;
}

/* gprof has no names for these, and would credit the function before them. */
static bool is_stub(const struct pp_symbol *symbol)
{
	return symbol->name && op_ends_with(symbol->name, "@plt");
}

static struct bin bin_for(const struct pp_symbol *symbol, uint64_t address,
			  uint64_t count)
{
	/* Below every function, they count towards the total alone. */
	if (is_stub(symbol))
		return (struct bin){ 0, count, { 0, BIN } };
	struct bin bin = { .address = address - address % BIN, .count = count };
	bin.function = (struct range){ bin.address, bin.address + BIN };
	if (address - symbol->address >= symbol->size ||
	    symbol->size > MAX_FUNCTION_SIZE)
		return bin;
	uint64_t end = symbol->address + symbol->size;
	bin.function = (struct range){ symbol->address - symbol->address % BIN,
				       end + end % BIN };
	/* gprof gives a bin that two functions share to the second. */
	if (bin.address + BIN > end && bin.address > bin.function.low)
		bin.address -= BIN;
	return bin;
}

static bool fill_bins(struct gmon *gmon)
{
	const struct pp_profile *profile = gmon->profile;
	OP_EACH(sum, &profile->details)
		if (is_listed(gmon, sum->major) &&
		    !OP_APPEND(
			    &gmon->bins,
			    bin_for(pp_function_symbol(profile, sum->major),
				    pp_place_at(profile, sum->minor)->address,
				    pp_counts_total(sum->counts).count)))
			return false;
	OP_SORT(&gmon->bins, op_compare_leading_u64);
	struct bin *bins = gmon->bins.items;
	size_t kept = 0;
	for (size_t i = 0; i < gmon->bins.count; i++) {
		if (kept && bins[kept - 1].address == bins[i].address)
			bins[kept - 1].count += bins[i].count;
		else
			bins[kept++] = bins[i];
	}
	gmon->bins.count = kept;
	return true;
}

/* Writes what one record can hold of @bin's counts, and takes that off. */
static bool put_histogram(const struct gmon *gmon, struct range range,
			  struct bin *bin, const struct bin *end)
{
	static const char unit[15] = "samples";
	struct op_buffer *out = gmon->out;
	op_put_number(out, TAG_HISTOGRAM, 1);
	op_put_number(out, range.low, gmon->address_size);
	op_put_number(out, range.high, gmon->address_size);
	op_put_number(out, (range.high - range.low) / BIN, 4);
	op_put_number(out, 1, 4); /* samples in a unit */
	op_put_bytes(out, unit, sizeof(unit));
	op_put_number(out, '1', 1);
	bool more = false;
	for (uint64_t address = range.low; address < range.high;
	     address += BIN) {
		uint64_t count = 0;
		if (bin < end && bin->address == address) {
			count = OP_MIN(bin->count, UINT16_MAX);
			bin->count -= count;
			more |= bin++->count != 0;
		}
		op_put_number(out, count, 2);
	}
	return more && !out->failed;
}

static bool joins(struct range range, struct range function)
{
	return function.low < range.high ||
	       (function.low - range.high <= MAX_GAP &&
		range.high - range.low < USUAL_RANGE);
}

static void put_histograms(const struct gmon *gmon)
{
	struct bin *bins = gmon->bins.items;
	uint64_t covered = 0;
	for (size_t first = 0, after = 0; first < gmon->bins.count;
	     first = after) {
		struct range range = bins[first].function;
		range.low = OP_MAX(range.low, covered);
		for (after++; after < gmon->bins.count &&
			      joins(range, bins[after].function);
		     after++)
			range.high =
				OP_MAX(range.high, bins[after].function.high);
		while (put_histogram(gmon, range, &bins[first], &bins[after]))
			continue;
		covered = range.high;
	}
	/* gprof refuses a file with no record. */
	if (!gmon->bins.count)
		put_histogram(gmon, (struct range){ 0, BIN }, NULL, NULL);
}

static void put_arcs(const struct gmon *gmon, const struct pp_graph *graph)
{
	const struct pp_profile *profile = gmon->profile;
	OP_EACH(arc, &graph->callees) {
		const struct pp_symbol *caller =
			pp_function_symbol(profile, arc->major);
		const struct pp_symbol *callee =
			pp_function_symbol(profile, arc->minor);
		if (caller->image != gmon->image || !caller->name ||
		    callee->image != gmon->image || !callee->name ||
		    is_stub(caller) || is_stub(callee))
			continue;
		uint64_t left = pp_counts_total(arc->counts).count;
		for (uint64_t part; left && !gmon->out->failed; left -= part) {
			part = OP_MIN(left, UINT32_MAX);
			op_put_number(gmon->out, TAG_ARC, 1);
			op_put_number(gmon->out, caller->address,
				      gmon->address_size);
			op_put_number(gmon->out, callee->address,
				      gmon->address_size);
			op_put_number(gmon->out, part, 4);
		}
	}
}

static int check_counts(const struct gmon *gmon, struct op_error *err)
{
	OP_EACH(bin, &gmon->bins)
		if (bin->count > UINT32_MAX)
			return op_reject(err,
					 "the address 0x%" PRIx64
					 " has %" PRIu64
					 " samples, more than gprof can count; "
					 "use opreport",
					 bin->address, bin->count);
	return 0;
}

int pp_make_gmon(struct op_buffer *out, struct pp_profile *profile,
		 double threshold, struct op_error *err)
{
	static const char spare[12];
	OP_AUTO(release) struct gmon gmon = { .out = out, .profile = profile };
	PP_AUTO_GRAPH struct pp_graph graph = { 0 };
	if (choose_image(&gmon, err) < 0 || check_event(profile, err) < 0 ||
	    read_target(&gmon, err) < 0 ||
	    pp_graph_build(&graph, profile, err) < 0)
		return -1;
	set_threshold(&gmon, threshold);
	if (!fill_bins(&gmon))
		return op_out_of_memory(err);
	if (check_counts(&gmon, err) < 0)
		return -1;
	op_put_bytes(out, "gmon", 4);
	op_put_number(out, GMON_VERSION, 4);
	op_put_bytes(out, spare, sizeof(spare));
	put_histograms(&gmon);
	put_arcs(&gmon, &graph);
	return out->failed ? op_out_of_memory(err) : 0;
}
