/* The pieces of OProfile's text layouts that reports and annotations share. */
#ifndef PP_TEXT_H
#define PP_TEXT_H

#include "libpp/model/profile.h"

#include <stdio.h>

#define PP_PERCENT_SIZE 16
#define PP_NUMBER_SIZE 24
#define PP_TITLE_SIZE 160

/** Seven characters, as " 5.5367", "100.000" or "      0". Returns @text. */
const char *pp_format_percent(char text[static PP_PERCENT_SIZE],
			      double percent);

/**
 * Write a name or path that came from a profiled program, with each control
 * character as "?", so that it can neither break a line nor drive a terminal.
 * Returns its length.
 */
size_t pp_put_name(FILE *out, const char *name);

/** @number in decimal, somewhere in @room: several times faster than printf().
 */
char *pp_format_number(char room[static PP_NUMBER_SIZE], uint64_t number);

/** What the weights of @event are in: "nanoseconds" or "count". */
const char *pp_event_unit(const struct op_event *event);

/** The name of an event, with a number after it if another has it too. */
const char *pp_event_title(char title[static PP_TITLE_SIZE],
			   const struct pp_profile *profile, uint32_t event);

void pp_put_blanks(FILE *out, size_t count);

/** Say that @count rows were left out of a list, if any were. */
void pp_put_omitted(FILE *out, const char *indent, size_t count);

/* Heading lines, each after @prefix. */
void pp_put_cpu_line(FILE *out, const struct op_machine *machine,
		     const char *prefix);
void pp_put_event_line(FILE *out, const struct op_event *event,
		       const char *prefix);

/** Those two for @profile, and a line for each thread's or CPU's column. */
void pp_put_heading(FILE *out, const struct pp_profile *profile,
		    const char *prefix);

/** What tells @class from the others, as "cpu:1"; else its event's name. */
const char *pp_class_title(char title[static PP_TITLE_SIZE],
			   const struct pp_profile *profile, uint32_t class);

/** A line of left-aligned cells. Start one as { out }. */
struct pp_line {
	FILE *out;
	size_t owed; /* blanks, written only if something follows them */
};

/** One that fills its @width is followed by a single blank, and is not cut. */
void pp_cell(struct pp_line *line, const char *text, size_t width);
void pp_number_cell(struct pp_line *line, uint64_t number, size_t width);
void pp_percent_cell(struct pp_line *line, double percent, size_t width);
void pp_end_line(struct pp_line *line);

#endif
