/* opimport: converts a directory of OProfile's data, or one sample file. */
#include "libpp/oprofile/import.h"
#include "pp/command.h"

#include <sys/stat.h>

#define ARCHIVE_TAG "archive:"

enum option {
	OUTPUT = 1,
	ABI,
	FORCE,
	VERBOSE,
	OPTIONS
};

static const struct poptOption options[] = {
	PP_VALUE("output", 'o', OUTPUT, "the directory or file to create",
		 "PATH"),
	PP_VALUE("abi", 'a', ABI,
		 "for a sample file: the abi file of the machine that wrote it",
		 "FILE"),
	PP_FLAG("force", 'f', FORCE,
		"for a sample file: convert one that is native already, and "
		"replace the output"),
	PP_FLAG("verbose", 'V', VERBOSE, "say what is written"), POPT_TABLEEND
};

static int take_option(void *context, int val, const char *value,
		       struct op_error *err)
{
	(void)err;
	const char **values = context;
	values[val] = value;
	return 0;
}

static void print_line(void *context, const char *text)
{
	(void)context;
	fprintf(stderr, "%s\n", text);
}

static int run(void *context, struct pp_command *command, struct op_error *err)
{
	static const struct op_log progress = { print_line, NULL };
	const char *const *values = context;
	const char *input = command->operands[0];
	if (!input || command->operands[1])
		return op_reject(err, "give one session directory, session, "
				      "archive or sample file to convert");
	if (!values[OUTPUT] || !*values[OUTPUT])
		return op_reject(err,
				 "say where the result goes with --output");
	/* As the other commands name one. */
	if (op_starts_with(input, ARCHIVE_TAG))
		input += strlen(ARCHIVE_TAG);

	struct pp_import import = { input, values[OUTPUT], &op_stderr_log,
				    values[VERBOSE] ? &progress : NULL };
	struct stat status;
	if (stat(input, &status) < 0 || !S_ISDIR(status.st_mode))
		return pp_import_file(&import, values[ABI], values[FORCE], err);
	if (values[ABI] || values[FORCE])
		return op_reject(err,
				 "--abi and --force are for a single sample "
				 "file, and %s is a directory: leave them out",
				 input);
	return pp_import_directory(&import, err);
}

int main(int argc, const char **argv)
{
	const char *values[OPTIONS] = { 0 };
	const struct pp_program program = {
		.name = "opimport",
		.operands = "[OPTION...] -o OUTPUT "
			    "SESSION-DIR|SESSION|ARCHIVE|SAMPLE-FILE",
		.options = options,
		.option = take_option,
		.run = run,
		.context = values,
	};
	return pp_main(&program, argc, argv);
}
