#include "libpp/format/columns.h"

#include "libpp/format/text.h"

#include <math.h>

enum width {
	ADDRESS = 9,
	WIDE_ADDRESS = 17,
	SAMPLES = 9,
	MORE_SAMPLES = 14,
	PERCENT = 9,
	MORE_PERCENT = 11,
	CHANGE = 10,
	SOURCE = 28,
	IMAGE = 25,
};

static void survey(struct pp_columns *columns, const struct pp_profile *profile)
{
	for (uint32_t id = 0; id < profile->functions.count; id++) {
		uint32_t owner = pp_function_at(profile, id)->owner;
		const struct pp_symbol *symbol =
			pp_function_symbol(profile, id);
		columns->image |= symbol->image != owner;
		columns->app |= owner != pp_function_at(profile, 0)->owner;
		columns->wide_addresses |= symbol->address > UINT32_MAX;
	}
	OP_EACH(detail, &profile->details)
		columns->wide_addresses |=
			pp_place_at(profile, detail->minor)->address >
			UINT32_MAX;
}

struct pp_columns pp_columns_for(const struct pp_report *report)
{
	struct pp_columns columns = { .report = report };
	survey(&columns, report->profile);
	if (report->baseline)
		survey(&columns, report->baseline);
	return columns;
}

void pp_put_titles(const struct pp_columns *columns)
{
	const struct pp_report *report = columns->report;
	const struct pp_style *style = report->style;
	if (style->no_header)
		return;
	pp_put_heading(report->out, report->profile, "");
	struct pp_line line = { report->out, 0 };
	if (style->addresses)
		pp_cell(&line, "vma",
			columns->wide_addresses ? WIDE_ADDRESS : ADDRESS);
	for (size_t class = 0; class < report->profile->classes.count;
	     class ++) {
		pp_cell(&line, "samples", SAMPLES);
		if (style->accumulated)
			pp_cell(&line, "cum. samples", MORE_SAMPLES);
		pp_cell(&line, "%", PERCENT);
		if (style->accumulated)
			pp_cell(&line, "cum. %", MORE_PERCENT);
		if (columns->inclusive) {
			pp_cell(&line, "inclusive", MORE_SAMPLES);
			pp_cell(&line, "incl. %", MORE_PERCENT);
		}
		if (columns->difference)
			pp_cell(&line, "diff %", CHANGE);
	}
	if (style->debug_info)
		pp_cell(&line, "linenr info", SOURCE);
	if (columns->image)
		pp_cell(&line, "image name", IMAGE);
	if (columns->app)
		pp_cell(&line, "app name", IMAGE);
	pp_cell(&line, "symbol name", 0);
	pp_end_line(&line);
}

static void put_address(const struct pp_columns *columns, struct pp_line *line,
			uint64_t address)
{
	char text[WIDE_ADDRESS] = "";
	size_t width = columns->wide_addresses ? WIDE_ADDRESS : ADDRESS;
	for (size_t i = width - 1; i--; address >>= 4)
		text[i] = "0123456789abcdef"[address & 0xf];
	pp_cell(line, text, width);
}

static void put_change(const struct pp_difference *difference,
		       struct pp_line *line, const struct pp_table_row *row,
		       uint32_t class)
{
	enum pp_side side = row->profile == difference->profiles[PP_AFTER]
				    ? PP_AFTER
				    : PP_BEFORE;
	uint32_t pair = difference->pairs[side][row->function];
	double before = pp_difference_share(difference, PP_BEFORE, pair, class);
	double after = pp_difference_share(difference, PP_AFTER, pair, class);
	if ((before == 0) != (after == 0)) {
		pp_cell(line, before == 0 ? "+++" : "---", CHANGE);
		return;
	}
	double change = before == 0 ? 0 : (after - before) / before * 100;
	/* The sign goes just before the digits, in a field one wider. */
	char text[PP_PERCENT_SIZE + 1] = " ";
	pp_format_percent(text + 1, fabs(change));
	text[strspn(text, " ") - 1] = change < 0 ? '-' : '+';
	pp_cell(line, text, CHANGE);
}

static void put_class(const struct pp_columns *columns, struct pp_line *line,
		      const struct pp_table_row *row, uint32_t class)
{
	struct op_tally tally = pp_counts_in(row->counts, class);
	struct op_tally whole = pp_counts_in(row->whole, class);
	bool accumulated = columns->report->style->accumulated;
	struct op_tally running = tally;
	if (row->running) {
		op_tally_add(&row->running[class], tally);
		running = row->running[class];
	}
	pp_number_cell(line, tally.count, SAMPLES);
	if (accumulated)
		pp_number_cell(line, running.count, MORE_SAMPLES);
	pp_percent_cell(line, pp_percent(tally, whole), PERCENT);
	if (accumulated)
		pp_percent_cell(line, pp_percent(running, whole), MORE_PERCENT);
	if (columns->inclusive && !row->place) {
		tally = pp_counts_in(
			pp_sums_counts(columns->inclusive, row->function),
			class);
		pp_number_cell(line, tally.count, MORE_SAMPLES);
		pp_percent_cell(
			line,
			pp_percent(tally,
				   pp_counts_in(row->profile->total, class)),
			MORE_PERCENT);
	} else if (columns->inclusive) {
		line->owed += MORE_SAMPLES + MORE_PERCENT;
	}
	if (columns->difference)
		put_change(columns->difference, line, row, class);
}

static void put_source(struct pp_line *line, struct pp_source source,
		       bool long_names)
{
	if (!source.file) {
		pp_cell(line, "(no location information)", SOURCE);
		return;
	}
	const char *file = long_names ? source.file : op_base_name(source.file);
	size_t used = strlen(file) + 1;
	pp_cell(line, file, 0);
	putc_unlocked(':', line->out);
	line->owed = 0;
	pp_number_cell(line, source.line, used < SOURCE ? SOURCE - used : 0);
}

static void put_image(struct pp_line *line, const struct pp_image_name *name,
		      bool long_names)
{
	pp_cell(line, long_names ? name->full : name->base, IMAGE);
}

void pp_put_row(const struct pp_columns *columns,
		const struct pp_table_row *row)
{
	const struct pp_style *style = columns->report->style;
	const struct pp_profile *profile = row->profile;
	const struct pp_symbol *symbol =
		pp_function_symbol(profile, row->function);
	bool long_names = style->order.long_names;
	struct pp_line line = { columns->report->out, row->indented ? 2 : 0 };
	if (style->addresses)
		put_address(columns, &line,
			    row->place ? row->place->address : symbol->address);
	for (uint32_t class = 0; class < profile->classes.count; class ++)
		put_class(columns, &line, row, class);
	if (style->debug_info)
		put_source(&line,
			   row->place ? row->place->source : symbol->source,
			   long_names);
	if (!row->place) {
		if (columns->image)
			put_image(&line, &profile->image_names[symbol->image],
				  long_names);
		if (columns->app)
			put_image(&line,
				  &profile->image_names[pp_function_at(
								profile,
								row->function)
								->owner],
				  long_names);
		pp_cell(&line, pp_symbol_name(symbol), 0);
		if (row->is_self)
			pp_cell(&line, "[self]", 0);
	}
	pp_end_line(&line);
}
