#include "pp/command.h"

#include "libop/buffer.h"
#include "libop/cleanup.h"
#include "libop/options.h"
#include "libpp/progress.h"
#include "pp/meter.h"

#include <strings.h>

#define OUTPUT_BUFFER_SIZE 65536

enum {
	FIRST_SHARED = 256,
	SESSION_DIR = FIRST_SHARED,
	IMAGE_PATH,
	ROOT,
	THRESHOLD,
	EXCLUDE_DEPENDENT,
	INCLUDE_SYMBOLS,
	EXCLUDE_SYMBOLS,
	DEMANGLE,
	MERGE,
	VERBOSE,
	SHOW_VERSION,
	SHOW_HELP,
	SHOW_USAGE,
};

static const struct {
	unsigned set; /* 0: every command has it */
	struct poptOption option;
} shared_options[] = {
	{ PP_OPTIONS_THRESHOLD,
	  PP_VALUE("threshold", 't', THRESHOLD,
		   "leave out what has less than this share", "PERCENT") },
	{ PP_OPTIONS_DEPENDENT,
	  PP_FLAG("exclude-dependent", 'x', EXCLUDE_DEPENDENT,
		  "leave out libraries and the kernel filed under an "
		  "application") },
	{ PP_OPTIONS_SYMBOLS,
	  PP_VALUE("include-symbols", 'i', INCLUDE_SYMBOLS,
		   "only these symbols: names or globs", "LIST") },
	{ PP_OPTIONS_SYMBOLS, PP_VALUE("exclude-symbols", 'e', EXCLUDE_SYMBOLS,
				       "all but these symbols", "LIST") },
	{ PP_OPTIONS_SYMBOLS,
	  PP_VALUE("demangle", 'D', DEMANGLE, "none, normal (default) or smart",
		   "MODE") },
	{ PP_OPTIONS_SYMBOLS,
	  PP_VALUE("merge", 'm', MERGE,
		   "sum over cpu, tid, tgid, lib, unitmask or all", "LIST") },
	{ PP_OPTIONS_SESSION,
	  PP_VALUE("session-dir", 0, SESSION_DIR,
		   "where the samples are (./oprofile_data, else "
		   "/var/lib/oprofile)",
		   "DIR") },
	{ PP_OPTIONS_SESSION,
	  PP_VALUE("image-path", 'p', IMAGE_PATH,
		   "search these for missing binaries", "DIRS") },
	{ PP_OPTIONS_SESSION,
	  PP_VALUE("root", 'R', ROOT, "look for binaries under this root",
		   "DIR") },
	{ PP_OPTIONS_SESSION,
	  PP_VALUE("verbose", 'V', VERBOSE,
		   "say which files are read, for any of OProfile's topics",
		   "LIST") },
	{ 0, PP_FLAG("version", 'v', SHOW_VERSION, "show the version") },
	{ 0, PP_FLAG("help", '?', SHOW_HELP, "show this help") },
	{ 0, PP_FLAG("usage", 0, SHOW_USAGE, "show the options in brief") },
};

struct invocation {
	const struct pp_program *program;
	struct pp_command command;
	poptContext popt;
	op_list values; /* of all options, kept for whoever points to them */
	bool finished;	/* by --help or the like */
};

static void release(struct invocation *invocation)
{
	struct pp_command *command = &invocation->command;
	op_list_free(&command->query.search.image_path);
	op_list_free(&command->query.include_symbols);
	op_list_free(&command->query.exclude_symbols);
	pp_specs_free(&command->specs);
	free(command->command_line);
	free(command->spec_text);
	op_list_free(&invocation->values);
	poptFreeContext(invocation->popt);
}

static int parse_threshold(const char *text, double *percent,
			   struct op_error *err)
{
	char *end;
	*percent = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) ||
	    !(*percent >= 0 && *percent <= 100))
		return op_reject(err,
				 "--threshold takes a percentage from 0 to "
				 "100, such as 0.5, not \"%s\"",
				 text);
	return 0;
}

/* The index of @word in @choices, in any letter case; else -1. */
static int find_choice(const char *word, const char *const *choices,
		       size_t count)
{
	while (count-- && strcasecmp(word, choices[count]) != 0)
		continue;
	return (int)count;
}

static int parse_demangling(const char *text, struct pp_query *query,
			    struct op_error *err)
{
	static const char *const modes[] = { [PP_DEMANGLE_NORMAL] = "normal",
					     [PP_DEMANGLE_NONE] = "none",
					     [PP_DEMANGLE_SMART] = "smart" };
	int mode = find_choice(text, modes, OP_COUNT_OF(modes));
	if (mode < 0)
		return op_reject(
			err,
			"--demangle takes none, normal or smart, not \"%s\"",
			text);
	query->demangling = mode;
	return 0;
}

static int parse_merge(const char *text, struct pp_query *query,
		       struct op_error *err)
{
	const char *names[PP_MERGE_CHOICES];
	for (size_t i = 0; i < PP_MERGE_CHOICES; i++)
		names[i] = pp_merge_choices[i].name;
	OP_AUTO_LIST op_list words = { 0 };
	if (!op_list_split(&words, text))
		return op_out_of_memory(err);
	OP_EACH(word, &words) {
		int index =
			find_choice(op_trim(*word), names, OP_COUNT_OF(names));
		if (index < 0)
			return op_reject(err,
					 "--merge takes cpu, tid, tgid, lib, "
					 "unitmask or all, not \"%s\"",
					 *word);
		query->merge |= pp_merge_choices[index].bits;
	}
	return 0;
}

static int take_option(struct invocation *invocation, int val,
		       const char *value, struct op_error *err)
{
	struct pp_command *command = &invocation->command;
	struct pp_query *query = &command->query;
	bool room = true;
	switch (val) {
	case SESSION_DIR:
		query->session_dir = value;
		break;
	case IMAGE_PATH:
		room = op_list_split(&query->search.image_path, value);
		break;
	case ROOT:
		query->search.root = value;
		break;
	case THRESHOLD:
		return parse_threshold(value, &command->threshold, err);
	case EXCLUDE_DEPENDENT:
		query->exclude_dependent = true;
		break;
	case INCLUDE_SYMBOLS:
		room = pp_split_symbols(&query->include_symbols, value);
		break;
	case EXCLUDE_SYMBOLS:
		room = pp_split_symbols(&query->exclude_symbols, value);
		break;
	case DEMANGLE:
		return parse_demangling(value, query, err);
	case MERGE:
		return parse_merge(value, query, err);
	case VERBOSE:
		command->verbose = true;
		break;
	case SHOW_VERSION:
		op_print_version(invocation->program->name);
		break;
	case SHOW_HELP:
		poptPrintHelp(invocation->popt, stdout, 0);
		break;
	case SHOW_USAGE:
		poptPrintUsage(invocation->popt, stdout, 0);
		break;
	default:
		return invocation->program->option(invocation->program->context,
						   val, value, err);
	}
	invocation->finished = val >= SHOW_VERSION;
	return room ? 0 : op_out_of_memory(err);
}

static int parse_options(struct invocation *invocation, struct op_error *err)
{
	int val = -1;
	while (!invocation->finished &&
	       (val = poptGetNextOpt(invocation->popt)) > 0) {
		OP_AUTO_FREE char *value = poptGetOptArg(invocation->popt);
		if (!op_list_add(&invocation->values, value ? value : ""))
			return op_out_of_memory(err);
		if (take_option(invocation, val,
				invocation->values
					.items[invocation->values.count - 1],
				err) < 0)
			return -1;
	}
	if (val >= -1)
		return 0;
	op_reject(err, "%s: %s", poptBadOption(invocation->popt, 0),
		  poptStrerror(val));
	return op_advise(err, "`%s --help` lists the options.",
			 invocation->program->name);
}

static char *join_words(const char *first, const char *const *words)
{
	OP_AUTO_BUFFER struct op_buffer text = { 0 };
	op_put_bytes(&text, first, strlen(first));
	for (; *words; words++) {
		op_put_bytes(&text, " ", text.size != 0);
		op_put_bytes(&text, *words, strlen(*words));
	}
	op_put_string(&text, "");
	return text.failed ? NULL : (char *)OP_TAKE(text.bytes);
}

static int parse_and_run(struct invocation *invocation, const char **argv,
			 struct op_error *err)
{
	static const char *const none[] = { NULL };
	const struct pp_program *program = invocation->program;
	struct pp_command *command = &invocation->command;
	if (parse_options(invocation, err) < 0)
		return -1;
	if (invocation->finished)
		return 0;
	const char *const *operands = poptGetArgs(invocation->popt);
	command->operands = operands ? operands : none;
	command->command_line = join_words(program->name, argv + 1);
	command->spec_text = join_words("", command->operands);
	if (!command->command_line || !command->spec_text)
		return op_out_of_memory(err);
	if (program->shared & PP_OPTIONS_SESSION &&
	    pp_specs_parse(command->operands, &command->specs, err) < 0)
		return -1;
	if (command->specs.differential && !program->differential)
		return op_reject(err, "only opreport compares two profiles: "
				      "leave out the braces");
	pp_meter_start();
	int result = program->run(program->context, command, err);
	pp_meter_stop();
	return result;
}

int pp_main(const struct pp_program *program, int argc, const char **argv)
{
	struct poptOption table[3] = { { 0 } };
	struct poptOption shared[OP_COUNT_OF(shared_options) + 1] = { { 0 } };
	size_t count = 0;
	for (size_t i = 0; i < OP_COUNT_OF(shared_options); i++)
		if (!shared_options[i].set ||
		    program->shared & shared_options[i].set)
			shared[count++] = shared_options[i].option;
	table[0] = (struct poptOption){ .argInfo = POPT_ARG_INCLUDE_TABLE,
					.arg = (void *)program->options };
	table[1] = (struct poptOption){ .argInfo = POPT_ARG_INCLUDE_TABLE,
					.arg = shared };

	static char buffer[OUTPUT_BUFFER_SIZE];
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	OP_AUTO(release)
	struct invocation invocation = {
		.program = program,
		.command.threshold = -1,
		.popt = poptGetContext(program->name, argc, argv, table,
				       POPT_CONTEXT_NO_EXEC),
	};
	struct op_error err;
	if (invocation.popt)
		poptSetOtherOptionHelp(invocation.popt, program->operands);
	int result = invocation.popt ? parse_and_run(&invocation, argv, &err)
				     : op_out_of_memory(&err);
	if ((fflush(stdout) != 0 || ferror(stdout)) && result == 0)
		result = op_fail(&err, errno, "cannot write the output");
	if (result < 0)
		fprintf(stderr, "%s error: %s\n", program->name, err.message);
	return result < 0;
}

static void describe_files(const struct pp_profile *profile)
{
	const struct pp_dataset *dataset = &profile->dataset;
	for (size_t i = 0; profile->names.binaries && i < dataset->images.count;
	     i++) {
		const struct pp_binary *binary = &profile->names.binaries[i];
		if (binary->path)
			fprintf(stderr, "%s: read from %s\n",
				dataset->images.items[i].record.path,
				binary->path);
		if (binary->debug_path)
			fprintf(stderr, "%s: debug file %s\n",
				dataset->images.items[i].record.path,
				binary->debug_path);
	}
}

int pp_command_profile(const struct pp_command *command,
		       const struct pp_spec *spec, struct pp_profile *profile,
		       struct op_error *err)
{
	pp_meter_hide(false);
	if (pp_profile_build(profile, spec, &command->query, &op_stderr_log,
			     err) < 0)
		return -1;
	pp_progress_begin("Writing", 0);
	/* From here on, the report itself may appear on the terminal. */
	pp_meter_hide(isatty(STDOUT_FILENO));
	/* Someone at a terminal may not know which default directory applies.
	 */
	bool by_default = !command->query.session_dir &&
			  !spec->values[PP_TERM_ARCHIVE].count;
	if (command->verbose ||
	    (by_default && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO)))
		OP_EACH(session, &profile->dataset.sessions)
			fprintf(stderr, "Using %s\n", *session);
	if (command->verbose)
		describe_files(profile);
	return 0;
}

FILE *pp_output_open(const char *path, struct op_error *err)
{
	if (!path || strcmp(path, "-") == 0)
		return stdout;
	pp_meter_hide(false);
	FILE *out = fopen(path, "we");
	if (!out)
		op_fail(err, errno, "cannot write %s", path);
	return out;
}

int pp_output_close(FILE *out, const char *path, int result,
		    struct op_error *err)
{
	if (out == stdout)
		return result;
	bool failed = ferror(out);
	if ((fclose(out) != 0 || failed) && result == 0)
		return op_fail(err, errno, "cannot write %s", path);
	return result;
}
