/* opgprof: one binary's samples as a gmon.out. */
#include "libpp/format/gmon.h"
#include "pp/command.h"

static const struct poptOption options[] = {
	PP_VALUE("output-filename", 'o', 1, "write to this file (gmon.out)",
		 "FILE"),
	POPT_TABLEEND
};

static int take_option(void *context, int val, const char *value,
		       struct op_error *err)
{
	(void)val, (void)err;
	*(const char **)context = value;
	return 0;
}

static int run(void *context, struct pp_command *command, struct op_error *err)
{
	const char *path = *(const char **)context;
	command->query.needs = PP_NEED_DETAILS | PP_NEED_CALLS;
	command->query.merge = PP_MERGE_ALL & ~PP_MERGE_LIB;
	command->query.demangling = PP_DEMANGLE_NONE;
	PP_AUTO_PROFILE struct pp_profile profile = { 0 };
	OP_AUTO_BUFFER struct op_buffer gmon = { 0 };
	if (pp_command_profile(command, &command->specs.profile, &profile,
			       err) < 0 ||
	    pp_make_gmon(&gmon, &profile, command->threshold, err) < 0)
		return -1;
	FILE *out = pp_output_open(path, err);
	if (!out)
		return -1;
	fwrite(gmon.bytes, 1, gmon.size, out);
	return pp_output_close(out, path, 0, err);
}

int main(int argc, const char **argv)
{
	const char *output = "gmon.out";
	const struct pp_program program = {
		.name = "opgprof",
		.operands = "[OPTION...] [PROFILE-SPECIFICATION]",
		.shared = PP_OPTIONS_SESSION | PP_OPTIONS_THRESHOLD,
		.options = options,
		.option = take_option,
		.run = run,
		.context = &output,
	};
	return pp_main(&program, argc, argv);
}
