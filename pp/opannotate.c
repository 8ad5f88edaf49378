/* opannotate: source or assembly, with the samples of each line beside it. */
#include "libop/cleanup.h"
#include "libpp/annotate/print.h"
#include "pp/command.h"

enum option {
	SOURCE = 1,
	ASSEMBLY,
	OUTPUT_DIR,
	SEARCH_DIRS,
	BASE_DIRS,
	INCLUDE_FILE,
	EXCLUDE_FILE,
	OBJDUMP_PARAMS,
};

static const struct poptOption options[] = {
	PP_FLAG("source", 's', SOURCE, "annotate source lines"),
	PP_FLAG("assembly", 'a', ASSEMBLY,
		"annotate instructions; with -s, among their source lines"),
	PP_VALUE("output-dir", 'o', OUTPUT_DIR,
		 "write one annotated file for each source, below this", "DIR"),
	PP_VALUE("search-dirs", 'd', SEARCH_DIRS, "look for sources in these",
		 "DIRS"),
	PP_VALUE("base-dirs", 'b', BASE_DIRS,
		 "prefixes of source paths that the search directories replace",
		 "DIRS"),
	PP_VALUE("include-file", 0, INCLUDE_FILE,
		 "only sources with a path component that matches", "GLOBS"),
	PP_VALUE("exclude-file", 0, EXCLUDE_FILE, "all but such sources",
		 "GLOBS"),
	PP_VALUE("objdump-params", 0, OBJDUMP_PARAMS,
		 "disassemble by running objdump with these arguments", "ARGS"),
	POPT_TABLEEND
};

struct choices {
	bool source, assembly;
	const char *output_dir;
	struct pp_source_search search;
	struct pp_lines_query lines;
	struct pp_assembly_query code;
};

static void choices_free(struct choices *choices)
{
	op_list_free(&choices->search.search_dirs);
	op_list_free(&choices->search.base_dirs);
	op_list_free(&choices->lines.include_files);
	op_list_free(&choices->lines.exclude_files);
	op_list_free(&choices->code.objdump_arguments);
}

static bool split_at_blanks(op_list *words, const char *text)
{
	OP_AUTO_FREE char *copy = strdup(text);
	bool ok = copy != NULL;
	for (char *rest = copy, *word; ok && (word = strsep(&rest, " \t\n"));)
		ok = !*word || op_list_add(words, word);
	return ok;
}

static int take_option(void *context, int val, const char *value,
		       struct op_error *err)
{
	struct choices *choices = context;
	op_list *lists[] = {
		[SEARCH_DIRS] = &choices->search.search_dirs,
		[BASE_DIRS] = &choices->search.base_dirs,
		[INCLUDE_FILE] = &choices->lines.include_files,
		[EXCLUDE_FILE] = &choices->lines.exclude_files,
	};
	bool room = true;
	if (val == SOURCE)
		choices->source = true;
	else if (val == ASSEMBLY)
		choices->assembly = true;
	else if (val == OUTPUT_DIR)
		choices->output_dir = value;
	else if (val == OBJDUMP_PARAMS)
		room = split_at_blanks(&choices->code.objdump_arguments, value);
	else
		room = op_list_split(lists[val], value);
	return room ? 0 : op_out_of_memory(err);
}

static int check_combination(const struct choices *choices,
			     struct op_error *err)
{
	if (!choices->source && !choices->assembly && !choices->output_dir)
		return op_reject(err, "say what to annotate: --source, "
				      "--assembly or both");
	if (choices->output_dir && !*choices->output_dir)
		return op_reject(err, "--output-dir needs a directory");
	if (choices->assembly && choices->output_dir)
		return op_reject(err,
				 "--output-dir does not go with "
				 "--assembly: redirect the output instead");
	if (choices->assembly && (choices->lines.include_files.count ||
				  choices->lines.exclude_files.count))
		return op_reject(
			err, "--include-file and --exclude-file do not go "
			     "with --assembly: choose symbols with -i or -e");
	if (!choices->assembly && choices->code.objdump_arguments.count)
		return op_reject(err, "--objdump-params needs --assembly");
	if (choices->search.base_dirs.count &&
	    !choices->search.search_dirs.count)
		return op_reject(err, "--base-dirs needs --search-dirs, to say "
				      "what replaces them");
	return 0;
}

static bool wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static int annotate_source(struct choices *choices, struct pp_printer *printer,
			   struct op_error *err)
{
	PP_AUTO_LINES struct pp_lines lines = { 0 };
	choices->lines.search = &choices->search;
	choices->lines.threshold = printer->threshold;
	if (pp_lines_build(&lines, printer->profile, &choices->lines, err) < 0)
		return -1;
	if (!lines.counts.count) {
		op_reject(err,
			  "none of the selected samples has a source line");
		return op_advise(err, "Build with -g or install the debug "
				      "package; --assembly needs neither.");
	}
	bool unplaced = !choices->lines.include_files.count;
	printer->subject = "Source";
	if (choices->output_dir)
		return pp_print_source_tree(printer, &lines, unplaced,
					    choices->output_dir, err);
	pp_print_source(printer, &lines, unplaced);
	return 0;
}

/* With nothing to show, the first image that failed is an error. */
static int check_disassembly(const struct pp_assembly *assembly,
			     struct op_error *err)
{
	OP_EACH(listed, &assembly->images)
		if (listed->listings.count)
			return 0;
	OP_EACH(listed, &assembly->images)
		if (listed->failed)
			return op_reject(
				err, "cannot disassemble %s: %s",
				assembly->profile->image_names[listed->image]
					.full,
				listed->trouble);
	return 0;
}

static int annotate_assembly(struct choices *choices,
			     struct pp_printer *printer, struct op_error *err)
{
	PP_AUTO_ASSEMBLY struct pp_assembly assembly = { 0 };
	choices->code.search = choices->source ? &choices->search : NULL;
	choices->code.threshold = printer->threshold;
	if (pp_assembly_build(&assembly, printer->profile, &choices->code,
			      printer->log, err) < 0 ||
	    check_disassembly(&assembly, err) < 0)
		return -1;
	printer->subject = choices->source ? "Assembly and source" : "Assembly";
	return pp_print_assembly(printer, &assembly, err);
}

static int run(void *context, struct pp_command *command, struct op_error *err)
{
	struct choices *choices = context;
	if (check_combination(choices, err) < 0)
		return -1;
	command->query.merge |= PP_MERGE_LIB;
	command->query.needs =
		choices->assembly ? PP_ASSEMBLY_NEED : PP_LINES_NEED;
	PP_AUTO_PROFILE struct pp_profile profile = { 0 };
	if (pp_command_profile(command, &command->specs.profile, &profile,
			       err) < 0)
		return -1;
	if (!profile.total.count) {
		op_reject(err, "no sampled symbol is left by --include-symbols "
			       "and --exclude-symbols");
		return op_advise(err, "`opreport -l` lists the names.");
	}
	struct pp_printer printer = {
		.out = stdout,
		.profile = &profile,
		.log = &op_stderr_log,
		.command_line = command->command_line,
		.threshold = command->threshold,
		.colour = wants_colour(),
	};
	return choices->assembly ? annotate_assembly(choices, &printer, err)
				 : annotate_source(choices, &printer, err);
}

int main(int argc, const char **argv)
{
	OP_AUTO(choices_free) struct choices choices = { 0 };
	const struct pp_program program = {
		.name = "opannotate",
		.operands = "-s|-a [OPTION...] [PROFILE-SPECIFICATION]",
		.shared = PP_OPTIONS_SESSION | PP_OPTIONS_THRESHOLD |
			  PP_OPTIONS_DEPENDENT | PP_OPTIONS_SYMBOLS,
		.options = options,
		.option = take_option,
		.run = run,
		.context = &choices,
	};
	return pp_main(&program, argc, argv);
}
