/* What the post-processors' mains share: options, output and the exit. */
#ifndef PP_COMMAND_H
#define PP_COMMAND_H

#include "libpp/model/profile.h"

#include <popt.h>
#include <stdio.h>

/* Entries of an option table. Each reaches pp_program.option() by its @val. */
#define PP_FLAG(name, letter, val, help)                           \
	{                                                          \
		name, letter, POPT_ARG_NONE, NULL, val, help, NULL \
	}
#define PP_VALUE(name, letter, val, help, what)                      \
	{                                                            \
		name, letter, POPT_ARG_STRING, NULL, val, help, what \
	}

/** The shared options that a command takes, besides those that all do. */
enum pp_option_set {
	PP_OPTIONS_SESSION =
		1 << 0, /* --session-dir, -p, -R, and a specification */
	PP_OPTIONS_THRESHOLD = 1 << 1, /* -t */
	PP_OPTIONS_DEPENDENT = 1 << 2, /* -x */
	PP_OPTIONS_SYMBOLS = 1 << 3,   /* -i, -e, -D, -m */
};

/** A parsed command line. */
struct pp_command {
	struct pp_query query;
	struct pp_specs specs;
	double threshold; /* percent; negative if none was given */
	bool verbose;
	const char *const *operands; /* end with NULL */
	char *command_line, *spec_text;
};

struct pp_program {
	const char *name;
	const char *operands; /* for --help */
	unsigned shared;      /* enum pp_option_set bits */
	bool differential;    /* it takes a specification with braces */
	/** Its own options, each with a `val` from 1 to 255. */
	const struct poptOption *options;
	/** @value, "" for a flag, lasts until run() returns. */
	int (*option)(void *context, int val, const char *value,
		      struct op_error *err);
	int (*run)(void *context, struct pp_command *command,
		   struct op_error *err);
	void *context;
};

/** Parse, run, print any error and check stdout. Returns the exit status. */
int pp_main(const struct pp_program *program, int argc, const char **argv);

/** The profile of the command's specification, with warnings on stderr. */
OP_MUST_CHECK int pp_command_profile(const struct pp_command *command,
				     const struct pp_spec *spec,
				     struct pp_profile *profile,
				     struct op_error *err);

/** Open @path for output, or give stdout for NULL or "-". NULL on failure. */
FILE *pp_output_open(const char *path, struct op_error *err);

/** Close it, and return @result, or -1 if the writing failed. */
OP_MUST_CHECK int pp_output_close(FILE *out, const char *path, int result,
				  struct op_error *err);

#endif
