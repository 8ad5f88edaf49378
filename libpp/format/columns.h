/* The columns of OProfile's symbol tables, for `opreport -l`, `-d` and `-c`. */
#ifndef PP_COLUMNS_H
#define PP_COLUMNS_H

#include "libpp/format/format.h"
#include "libpp/model/difference.h"

struct pp_columns {
	const struct pp_report *report;
	bool image, app;
	bool wide_addresses;
	/** Optional, set before the titles: each adds its columns. */
	const struct pp_sums *inclusive;
	const struct pp_difference *difference;
};

struct pp_table_row {
	const struct pp_profile *profile;
	uint32_t function;
	/** For a row of details, which names no function; else NULL. */
	const struct pp_place *place;
	struct pp_counts counts;
	struct pp_counts whole; /* what its percentages are of */
	/** With -a: the sums so far for each class, which the row adds to. */
	struct op_tally *running;
	bool indented;
	bool is_self;
};

/** Choose the columns that the report's functions call for. */
struct pp_columns pp_columns_for(const struct pp_report *report);

/** The heading and the line of titles, unless the style leaves them out. */
void pp_put_titles(const struct pp_columns *columns);

void pp_put_row(const struct pp_columns *columns,
		const struct pp_table_row *row);

#endif
