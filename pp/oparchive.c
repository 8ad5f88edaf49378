/* oparchive: sessions, with all that is needed to report on them elsewhere. */
#include "libpp/archive/archive.h"
#include "pp/command.h"

enum option {
	OUTPUT = 1,
	LIST,
	SOURCES
};

static const struct poptOption options[] = {
	PP_VALUE("output-directory", 'o', OUTPUT, "write the archive here",
		 "DIR"),
	PP_FLAG("list-files", 'l', LIST, "only list what would go into it"),
	PP_FLAG("sources", 0, SOURCES, "add the source files of sampled code"),
	POPT_TABLEEND
};

static int take_option(void *context, int val, const char *value,
		       struct op_error *err)
{
	struct pp_archive_request *request = context;
	(void)err;
	if (val == OUTPUT)
		request->directory = value;
	else if (val == LIST)
		request->list = stdout;
	else
		request->with_sources = true;
	return 0;
}

static int run(void *context, struct pp_command *command, struct op_error *err)
{
	struct pp_archive_request *request = context;
	if (request->list)
		request->directory = NULL;
	else if (!request->directory)
		return op_reject(
			err, "name the archive with --output-directory=DIR");
	request->spec = &command->specs.profile;
	request->query = &command->query;
	return pp_archive(request, err);
}

int main(int argc, const char **argv)
{
	struct pp_archive_request request = { .log = &op_stderr_log };
	const struct pp_program program = {
		.name = "oparchive",
		.operands = "-o DIR [OPTION...] [PROFILE-SPECIFICATION]",
		.shared = PP_OPTIONS_SESSION | PP_OPTIONS_DEPENDENT,
		.options = options,
		.option = take_option,
		.run = run,
		.context = &request,
	};
	return pp_main(&program, argc, argv);
}
