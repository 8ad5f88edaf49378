#include "libpp/model/order.h"

#include <strings.h>

static const char *const key_names[PP_SORT_KEYS] = {
	[PP_SORT_SAMPLE] = "sample",	 [PP_SORT_IMAGE] = "image",
	[PP_SORT_APP_NAME] = "app-name", [PP_SORT_SYMBOL] = "symbol",
	[PP_SORT_DEBUG] = "debug",	 [PP_SORT_VMA] = "vma",
};

int pp_order_parse(struct pp_order *order, const char *text,
		   struct op_error *err)
{
	OP_AUTO_LIST op_list names = { 0 };
	if (!op_list_split(&names, text))
		return op_out_of_memory(err);
	OP_EACH(name, &names) {
		enum pp_sort_key key = 0;
		while (key < PP_SORT_KEYS &&
		       strcasecmp(*name, key_names[key]) != 0)
			key++;
		if (key == PP_SORT_KEYS) {
			op_reject(err, "unknown sort key \"%s\"", *name);
			return op_advise(err,
					 "The keys are sample, image, "
					 "app-name, symbol, debug and vma.");
		}
		bool repeated = false;
		for (size_t i = 0; i < order->key_count; i++)
			repeated |= order->keys[i] == key;
		if (!repeated)
			order->keys[order->key_count++] = key;
	}
	return 0;
}

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

static const char *image_name(const struct pp_order *order,
			      const struct pp_ranked *ranked,
			      enum pp_sort_key key)
{
	const struct pp_profile *profile = ranked->profile;
	uint32_t image =
		key == PP_SORT_IMAGE
			? pp_function_symbol(profile, ranked->function)->image
			: pp_function_at(profile, ranked->function)->owner;
	return order->long_names ? profile->image_names[image].full
				 : profile->image_names[image].base;
}

static const char *source_name(const struct pp_order *order,
			       struct pp_source source)
{
	const char *file = source.file ? source.file : "";
	return order->long_names ? file : op_base_name(file);
}

static int compare_by(const struct pp_order *order, enum pp_sort_key key,
		      const struct pp_ranked *left,
		      const struct pp_ranked *right)
{
	if (key == PP_SORT_SAMPLE)
		return pp_counts_compare(left->counts, right->counts);
	if (key == PP_SORT_IMAGE || key == PP_SORT_APP_NAME)
		return compare_text(image_name(order, left, key),
				    image_name(order, right, key));
	const struct pp_symbol *a =
		pp_function_symbol(left->profile, left->function);
	const struct pp_symbol *b =
		pp_function_symbol(right->profile, right->function);
	if (key == PP_SORT_SYMBOL)
		return compare_text(pp_symbol_name(a), pp_symbol_name(b));
	if (key == PP_SORT_VMA)
		return OP_COMPARE(a->address, b->address);
	int by_file = compare_text(source_name(order, a->source),
				   source_name(order, b->source));
	return by_file ? by_file : OP_COMPARE(a->source.line, b->source.line);
}

static int compare_builds(const struct pp_profile *profile, uint32_t a,
			  uint32_t b)
{
	int order = pp_compare_images(&profile->dataset,
				      pp_function_symbol(profile, a)->image,
				      pp_function_symbol(profile, b)->image);
	return order ? order
		     : pp_compare_images(&profile->dataset,
					 pp_function_at(profile, a)->owner,
					 pp_function_at(profile, b)->owner);
}

int pp_order_compare(const struct pp_order *order, const struct pp_ranked *a,
		     const struct pp_ranked *b)
{
	int result = 0;
	for (size_t i = 0; i < order->key_count && !result; i++)
		result = compare_by(order, order->keys[i], a, b);
	for (enum pp_sort_key key = 0; key < PP_SORT_KEYS && !result; key++)
		result = compare_by(order, key, a, b);
	if (!result && a->profile == b->profile)
		result = compare_builds(a->profile, a->function, b->function);
	return result ? result : OP_COMPARE(a->function, b->function);
}

static int compare_ranked(const void *a, const void *b, void *context)
{
	const struct pp_order *order = context;
	return order->reverse ? pp_order_compare(order, b, a)
			      : pp_order_compare(order, a, b);
}

void pp_ranking_sort(pp_ranking *ranking, const struct pp_order *order)
{
	if (ranking->count)
		qsort_r(ranking->items, ranking->count, sizeof(*ranking->items),
			compare_ranked, (void *)order);
}

bool pp_rank_functions(pp_ranking *ranking, const struct pp_profile *profile,
		       const struct pp_sums *counts,
		       const struct pp_order *order)
{
	for (uint32_t id = 0; id < profile->functions.count; id++) {
		const struct pp_function *function =
			pp_function_at(profile, id);
		struct pp_ranked ranked = { profile, id,
					    counts ? pp_sums_counts(counts, id)
						   : function->self };
		if (!function->hidden &&
		    pp_counts_reach(ranked.counts, profile->total,
				    order->threshold) &&
		    !OP_APPEND(ranking, ranked))
			return false;
	}
	pp_ranking_sort(ranking, order);
	return true;
}
