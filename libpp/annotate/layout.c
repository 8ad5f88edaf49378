#include "libpp/annotate/layout.h"

#include "libpp/format/text.h"

#include <inttypes.h>
#include <stdarg.h>

#define COUNT_WIDTH 6
#define CLASS_WIDTH 16 /* of the margin, with the colon */
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5
#define HOT_COLOUR "\033[1;31m"
#define WARM_COLOUR "\033[33m"
#define NO_COLOUR "\033[0m"

void pp_put_banner(const struct pp_printer *printer)
{
	FILE *out = printer->out;
	fputs("/* \n * Command line: ", out);
	pp_put_name(out, printer->command_line);
	fprintf(out, " \n * \n * %s, with samples in the margin\n",
		printer->subject);
	if (printer->threshold > 0)
		fprintf(out,
			" * Left out: what has under %g%% of the samples\n",
			printer->threshold);
	fputs(" * \n", out);
	pp_put_heading(out, printer->profile, " * ");
	fputs(" */\n", out);
}

/* Returns the width. */
static size_t put_counts(const struct pp_printer *printer,
			 struct pp_counts counts)
{
	const struct pp_profile *profile = printer->profile;
	size_t width = 0;
	for (uint32_t class = 0; class < profile->classes.count; class ++) {
		struct op_tally tally = pp_counts_in(counts, class);
		char percent[PP_PERCENT_SIZE];
		pp_format_percent(
			percent,
			pp_percent(tally, pp_counts_in(profile->total, class)));
		/* A count that fills its cell still stands apart. */
		int written = fprintf(printer->out, "%s%*" PRIu64 " %s",
				      class ? " " : "", COUNT_WIDTH - !!class,
				      tally.count, percent);
		width += OP_MAX(written, 0);
	}
	return width;
}

bool pp_begin_row(const struct pp_printer *printer, struct pp_counts counts,
		  struct pp_counts whole)
{
	FILE *out = printer->out;
	bool coloured =
		printer->colour && pp_counts_reach(counts, whole, WARM_PERCENT);
	if (coloured)
		fputs(pp_counts_reach(counts, whole, HOT_PERCENT) ? HOT_COLOUR
								  : WARM_COLOUR,
		      out);
	size_t width = counts.count ? put_counts(printer, counts) : 0;
	size_t margin = printer->profile->classes.count * CLASS_WIDTH - 1;
	pp_put_blanks(out, width < margin ? margin - width : 1);
	putc_unlocked(':', out);
	return coloured;
}

void pp_end_row(const struct pp_printer *printer, bool coloured)
{
	if (coloured)
		fputs(NO_COLOUR, printer->out);
	putc_unlocked('\n', printer->out);
}

void pp_put_function_total(const struct pp_printer *printer, uint32_t function,
			   struct pp_counts counts)
{
	fputs(" /* ", printer->out);
	pp_put_name(printer->out, pp_symbol_name(pp_function_symbol(
					  printer->profile, function)));
	fputs(" total: ", printer->out);
	put_counts(printer, counts);
	fputs(" */", printer->out);
}

void pp_begin_total(const struct pp_printer *printer, const char *kind,
		    const char *name, struct pp_counts counts)
{
	fprintf(printer->out, "/* \n * Total samples for %s : \"", kind);
	pp_put_name(printer->out, name);
	fputs("\"\n * \n * ", printer->out);
	put_counts(printer, counts);
	putc('\n', printer->out);
}

void pp_put_note(const struct pp_printer *printer, const char *format, ...)
{
	char text[OP_MESSAGE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fputs(" * \n * ", printer->out);
	pp_put_name(printer->out, text);
	putc('\n', printer->out);
}

void pp_end_total(const struct pp_printer *printer)
{
	fputs(" */\n", printer->out);
}

void pp_note_file(struct pp_file_troubles *troubles,
		  const struct pp_source_file *file)
{
	if (!file->path && !troubles->missing++)
		troubles->first_missing = file;
	if (file->newer && !troubles->newer++)
		troubles->first_newer = file;
}

static const char *likewise(char *text, size_t size, size_t count)
{
	snprintf(text, size, " (%zu such files in all)", count);
	return count > 1 ? text : "";
}

void pp_warn_of_files(const struct pp_file_troubles *troubles,
		      const struct op_log *log)
{
	char text[64];
	if (troubles->missing)
		op_warn(log, "the source %s %s%s; " PP_SOURCE_REMEDY,
			troubles->first_missing->name,
			troubles->first_missing->trouble,
			likewise(text, sizeof(text), troubles->missing));
	if (troubles->newer)
		op_warn(log,
			"the source %s is newer than its binary%s, so samples "
			"may be on the wrong lines; rebuild and record again",
			troubles->first_newer->path,
			likewise(text, sizeof(text), troubles->newer));
}

void pp_read_source(const struct pp_printer *printer,
		    const struct pp_source_file *file,
		    struct pp_source_text *text)
{
	struct op_error err;
	if (pp_source_text_read(text, file, &err) < 0)
		op_warn(printer->log, "%s", err.message);
}
