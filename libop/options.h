/* The command lines of the recording commands, from the table of settings. */
#ifndef OP_OPTIONS_H
#define OP_OPTIONS_H

#include "libop/settings.h"

#include <stdio.h>

#define OP_MAX_OWN_OPTIONS 32

struct op_command {
	const char *name;
	enum op_program program;
	const char *usage; /* the start of --help */
	/** Options besides the settings. Their letters win over a setting's. */
	const struct op_option *options;
	size_t option_count;
	bool takes_operands; /* the first one ends the options */
	bool mixes_operands; /* or not: options may follow them */
};

/** A parsed command line. It points into argv. */
struct op_arguments {
	/** For each of the command's own options its value, "", or NULL. */
	const char *values[OP_MAX_OWN_OPTIONS];
	op_fields given; /* the fields that it set */
	char **operands; /* ends with NULL */
};

/** Parse @argv into @settings and @arguments. ENOENT: an unknown option. */
OP_MUST_CHECK int op_options_parse(const struct op_command *command, int argc,
				   char **argv, struct op_settings *settings,
				   struct op_arguments *arguments,
				   struct op_error *err);

void op_options_print_help(FILE *out, const struct op_command *command);

/** Print op_options_parse()'s error on stderr; returns the exit status. */
int op_options_print_error(const struct op_command *command,
			   const struct op_error *err);

/** Print the line for --version on stdout, in OProfile's layout. */
void op_print_version(const char *program_name);

#endif
