#include "libpp/annotate/lines.h"

#include "libop/cleanup.h"

static bool is_shown(const struct pp_profile *profile,
		     const struct pp_sample *sample)
{
	return !pp_function_at(profile, sample->function)->hidden;
}

static bool find_files(struct pp_lines *lines,
		       const struct pp_source_search *search)
{
	const struct pp_profile *profile = lines->profile;
	OP_EACH(sample, &profile->samples) {
		if (!is_shown(profile, sample))
			continue;
		const struct pp_symbol *symbol =
			pp_function_symbol(profile, sample->function);
		const char *names[] = {
			pp_place_at(profile, sample->row.location)->source.file,
			symbol->source.file,
		};
		for (size_t i = 0; i < OP_COUNT_OF(names); i++)
			if (names[i] &&
			    !pp_source_files_add(&lines->files, names[i],
						 symbol->image))
				return false;
	}
	return pp_source_files_locate(&lines->files, profile, search);
}

static bool count_sample(struct pp_lines *lines, const struct pp_sample *sample)
{
	const struct pp_profile *profile = lines->profile;
	const struct pp_symbol *symbol =
		pp_function_symbol(profile, sample->function);
	struct pp_source source =
		pp_place_at(profile, sample->row.location)->source;
	uint32_t home = pp_source_files_id(&lines->files, symbol->source.file);
	uint32_t file = pp_source_files_id(&lines->files, source.file);
	if (home != OP_NONE &&
	    !pp_sums_add(&lines->functions, home, sample->function,
			 sample->class, sample->tally))
		return false;
	if (file == OP_NONE)
		return pp_sums_add(&lines->unplaced, 0, symbol->image,
				   sample->class, sample->tally);
	return pp_sums_add(&lines->counts, file, source.line, sample->class,
			   sample->tally) &&
	       pp_sums_add(&lines->totals, file, 0, sample->class,
			   sample->tally);
}

static int compare_starts(const void *left, const void *right, void *profile)
{
	const struct pp_sum *a = left, *b = right;
	int order =
		OP_COMPARE(pp_function_symbol(profile, a->minor)->source.line,
			   pp_function_symbol(profile, b->minor)->source.line);
	if (!order)
		order = pp_compare_heat(profile, a->counts, b->counts);
	return order ? order : OP_COMPARE(a->minor, b->minor);
}

static int compare_images(const void *left, const void *right, void *profile)
{
	const struct pp_sum *a = left, *b = right;
	int order = pp_compare_heat(profile, a->counts, b->counts);
	return order ? order : OP_COMPARE(a->minor, b->minor);
}

static bool count_lines(struct pp_lines *lines)
{
	OP_EACH(sample, &lines->profile->samples)
		if (is_shown(lines->profile, sample) &&
		    !count_sample(lines, sample))
			return false;
	if (!pp_sums_finish(&lines->counts) ||
	    !pp_sums_finish(&lines->totals) ||
	    !pp_sums_finish(&lines->functions) ||
	    !pp_sums_finish(&lines->unplaced))
		return false;
	pp_sums_sort_each(&lines->functions, compare_starts,
			  (void *)lines->profile);
	pp_sums_sort_each(&lines->unplaced, compare_images,
			  (void *)lines->profile);
	return true;
}

/* Cuts @path up and mends it again. */
static bool matches(const op_list *globs, char *path)
{
	bool found = op_list_matches(globs, path);
	for (char *part = path, *end; *part && !found; part = end + !!*end) {
		end = strchrnul(part, '/');
		char cut = *end;
		*end = '\0';
		found = *part && op_list_matches(globs, part);
		*end = cut;
	}
	return found;
}

int pp_compare_heat(const struct pp_profile *profile, struct pp_counts a,
		    struct pp_counts b)
{
	struct op_tally left = pp_counts_total(a), right = pp_counts_total(b);
	/* The weights of different events are in different units. */
	return profile->axes & PP_AXIS_EVENT
		       ? OP_COMPARE(right.count, left.count)
		       : OP_COMPARE(right.weight, left.weight);
}

static int compare_files(const void *left, const void *right, void *context)
{
	const struct pp_sum *a = left, *b = right;
	const struct pp_lines *lines = context;
	int order = pp_compare_heat(lines->profile, a->counts, b->counts);
	return order ? order
		     : strcmp(lines->files.items[a->major].name,
			      lines->files.items[b->major].name);
}

static bool rank_files(struct pp_lines *lines,
		       const struct pp_lines_query *query)
{
	OP_EACH(total, &lines->totals) {
		OP_AUTO_FREE char *name =
			strdup(lines->files.items[total->major].name);
		if (!name)
			return false;
		if (pp_counts_reach(total->counts, lines->profile->total,
				    query->threshold) &&
		    (!query->include_files.count ||
		     matches(&query->include_files, name)) &&
		    !matches(&query->exclude_files, name) &&
		    !OP_APPEND(&lines->ranking, *total))
			return false;
	}
	if (lines->ranking.count)
		qsort_r(lines->ranking.items, lines->ranking.count,
			sizeof(*lines->ranking.items), compare_files, lines);
	return true;
}

int pp_lines_build(struct pp_lines *lines, const struct pp_profile *profile,
		   const struct pp_lines_query *query, struct op_error *err)
{
	lines->profile = profile;
	if (!find_files(lines, query->search) || !count_lines(lines) ||
	    !rank_files(lines, query))
		return op_out_of_memory(err);
	return 0;
}

void pp_lines_free(struct pp_lines *lines)
{
	pp_source_files_free(&lines->files);
	op_array_free(&lines->ranking);
	pp_sums_free(&lines->counts);
	pp_sums_free(&lines->functions);
	pp_sums_free(&lines->unplaced);
	pp_sums_free(&lines->totals);
}
