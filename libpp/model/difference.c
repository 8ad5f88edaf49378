#include "libpp/model/difference.h"

#include "libop/buffer.h"
#include "libop/cleanup.h"

#include <strings.h>

#define REMEDY                                                                \
	"Sum threads and CPUs with --merge=tgid,cpu, or pick one event with " \
	"event:NAME."

static bool has_one_owner(const struct pp_profile *profile)
{
	OP_EACH(sample, &profile->samples)
		if (sample->owner != profile->samples.items[0].owner)
			return false;
	return true;
}

/* Without the process and addresses that an anonymous image is shown with. */
static const char *lasting_name(const struct pp_profile *profile,
				uint32_t image)
{
	return op_base_name(
		pp_image_title(&profile->dataset.images.items[image]));
}

/* With @one_program on each side, those two pair even if their names differ. */
static bool pair_side(struct pp_difference *difference, enum pp_side side,
		      struct op_pool *keys, bool one_program)
{
	const struct pp_profile *profile = difference->profiles[side];
	uint32_t *pairs = calloc(profile->functions.count + 1, sizeof(*pairs));
	difference->pairs[side] = pairs;
	OP_AUTO_BUFFER struct op_buffer key = { 0 };
	for (uint32_t id = 0; pairs && id < profile->functions.count; id++) {
		const struct pp_function *function =
			pp_function_at(profile, id);
		const struct pp_symbol *symbol =
			pp_function_symbol(profile, id);
		key.size = 0;
		op_put_string(&key,
			      one_program
				      ? ""
				      : lasting_name(profile, function->owner));
		op_put_string(&key,
			      symbol->image == function->owner
				      ? ""
				      : lasting_name(profile, symbol->image));
		op_put_string(&key, symbol->name);
		/* In another build, the same address is another function. */
		if (symbol->by_address)
			op_put_bytes(
				&key,
				&profile->dataset.images.items[symbol->image]
					 .record.identity,
				sizeof(struct op_identity));
		pairs[id] = key.failed
				    ? OP_NONE
				    : op_pool_intern(keys, key.bytes, key.size);
		if (pairs[id] == OP_NONE ||
		    !pp_sums_add_counts(&difference->counts[side], pairs[id], 0,
					function->self))
			return false;
	}
	return pairs && pp_sums_finish(&difference->counts[side]);
}

static const char *event_name(const struct pp_profile *profile, uint32_t class)
{
	return profile->dataset.events
		.items[profile->classes.items[class].event]
		.name;
}

/* The first class of the earlier event that goes with @class's, or OP_NONE. */
static uint32_t find_event(const struct pp_difference *difference,
			   uint32_t class, const bool *taken)
{
	const struct pp_profile *before = difference->profiles[PP_BEFORE];
	const struct pp_profile *after = difference->profiles[PP_AFTER];
	uint32_t length = pp_classes_of_event(after, class);
	/* Two events may be set against each other, if each is alone. */
	bool alone = length == after->classes.count;
	for (uint32_t first = 0; first < before->classes.count;
	     first += pp_classes_of_event(before, first))
		if (!taken[first] &&
		    pp_classes_of_event(before, first) == length &&
		    (alone || strcasecmp(event_name(before, first),
					 event_name(after, class)) == 0))
			return first;
	return OP_NONE;
}

static int pair_classes(struct pp_difference *difference, struct op_error *err)
{
	const struct pp_profile *after = difference->profiles[PP_AFTER];
	size_t count = after->classes.count;
	OP_AUTO_FREE bool *taken = calloc(count, sizeof(*taken));
	difference->earlier_class = calloc(count, sizeof(uint32_t));
	if (!taken || !difference->earlier_class)
		return op_out_of_memory(err);
	for (uint32_t class = 0; class < count;) {
		uint32_t first = find_event(difference, class, taken);
		if (first == OP_NONE) {
			op_reject(err,
				  "the two profiles have different columns "
				  "for the event %s",
				  event_name(after, class));
			return op_advise(err, REMEDY);
		}
		taken[first] = true;
		for (uint32_t left = pp_classes_of_event(after, class); left--;)
			difference->earlier_class[class ++] = first++;
	}
	return 0;
}

int pp_difference_build(struct pp_difference *difference,
			const struct pp_profile *before,
			const struct pp_profile *after, struct op_error *err)
{
	if (before->classes.count != after->classes.count) {
		op_reject(
			err,
			"the first profile has %zu columns and the second %zu",
			before->classes.count, after->classes.count);
		return op_advise(err, REMEDY);
	}
	difference->profiles[PP_BEFORE] = before;
	difference->profiles[PP_AFTER] = after;
	OP_AUTO_POOL struct op_pool keys = { 0 };
	bool one_program = has_one_owner(before) && has_one_owner(after);
	if (!pair_side(difference, PP_BEFORE, &keys, one_program) ||
	    !pair_side(difference, PP_AFTER, &keys, one_program))
		return op_out_of_memory(err);
	return pair_classes(difference, err);
}

double pp_difference_share(const struct pp_difference *difference,
			   enum pp_side side, uint32_t pair, uint32_t class)
{
	if (side == PP_BEFORE)
		class = difference->earlier_class[class];
	return pp_percent(
		pp_counts_in(pp_sums_counts(&difference->counts[side], pair),
			     class),
		pp_counts_in(difference->profiles[side]->total, class));
}

void pp_difference_free(struct pp_difference *difference)
{
	free(difference->earlier_class);
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		free(difference->pairs[side]);
		pp_sums_free(&difference->counts[side]);
	}
}
