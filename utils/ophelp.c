/* ophelp: list the events, and answer scripts' questions about them. */
#include "libop/events/catalogue.h"
#include "libop/options.h"
#include "utils/commands.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#define DEFAULT_COUNT "100000"
/* OProfile's allowance for the cost of a stack. */
#define CALLGRAPH_FACTOR 15
/* Of a raw x86 code, the event's number and its unit mask. */
#define PLAIN_BITS UINT64_C(0xffff)

enum {
	GET_CPU_TYPE,
	GET_DEFAULT_EVENT,
	TRACEPOINTS,
	XML,
	CHECK_EVENTS, /* this action and those below take events */
	UNIT_MASK,
	EXTRA_MASK,
	ACTION_COUNT,
	CPU_TYPE = ACTION_COUNT,
	IGNORE_COUNT,
	CALLGRAPH,
	SHOW_VERSION,
	HELP,
	USAGE
};

static const struct op_option options[] = {
	[GET_CPU_TYPE] = { "get-cpu-type", 'r', .help = "print the CPU type" },
	[GET_DEFAULT_EVENT] = { "get-default-event", 'd',
				.help = "print a full cycle event" },
	[TRACEPOINTS] = { "tracepoints", 't',
			  .help = "list the kernel's tracepoints" },
	[XML] = { "xml", 'X', .help = "list the events as XML" },
	[CHECK_EVENTS] = { "check-events", 'e',
			   .help = "check each EVENT, and print its place" },
	[UNIT_MASK] = { "unit-mask", 'u',
			.help = "print the unit mask that EVENT has" },
	[EXTRA_MASK] = { "extra-mask", 'E',
			 .help = "print the rest of EVENT's raw code" },
	[CPU_TYPE] = { "cpu-type", 'c', .value = "TYPE",
		       "answer for another CPU, such as arm/armv8" },
	[IGNORE_COUNT] = { "ignore-count", 'i',
			   .help = "events have no count, as for ocount" },
	[CALLGRAPH] = { "callgraph", 0, .value = "DEPTH",
			"unless 0, require 15 times the minimum count" },
	[SHOW_VERSION] = { "version", 'v', .help = "print the version" },
	[HELP] = { "help", '?', .help = "print this text" },
	[USAGE] = { "usage", 0, .help = NULL },
};

static const struct op_command ophelp = {
	.name = "ophelp",
	.usage = "usage: ophelp [OPTION...] [EVENT...]\n"
		 "List the events, or print the number of one EVENT.",
	.options = options,
	.option_count = OP_COUNT_OF(options),
	.takes_operands = true,
	.mixes_operands = true,
};

static int parse(const char *text, const char *const *given,
		 struct op_event_spec *spec, struct op_error *err)
{
	struct op_event_syntax syntax = { given[CPU_TYPE],
					  given[IGNORE_COUNT] };
	uint64_t depth = 0;
	if (given[CALLGRAPH] &&
	    !op_parse_number(given[CALLGRAPH], UINT32_MAX, &depth))
		return op_reject(err, "--callgraph: \"%s\" is not a number",
				 given[CALLGRAPH]);
	if (op_event_parse(text, &syntax, spec, err) < 0)
		return -1;
	uint64_t least = spec->min_count * CALLGRAPH_FACTOR;
	if (depth && spec->count && spec->count < least)
		return op_reject(err,
				 "bad event \"%s\": with call graphs the count "
				 "must be at least %" PRIu64,
				 text, least);
	return 0;
}

static int check_events(const struct op_arguments *arguments,
			struct op_error *err)
{
	struct op_event_spec spec;
	int count = 0;
	for (; arguments->operands[count]; count++)
		if (parse(arguments->operands[count], arguments->values, &spec,
			  err) < 0)
			return -1;
	if (count > OP_MAX_EVENTS)
		return op_reject(err, "at most %d events can be used at once",
				 OP_MAX_EVENTS);
	for (int i = 0; i < count; i++)
		printf("%d ", i);
	putchar('\n');
	return 0;
}

static uint64_t extra_bits(const struct op_event_spec *spec)
{
	bool generic = spec->codes->type < PERF_TYPE_RAW;
	return generic ? 0 : spec->codes->config[0] & ~PLAIN_BITS;
}

static int print_number(const struct op_arguments *arguments,
			struct op_error *err)
{
	const char *const *given = arguments->values;
	struct op_event_spec spec;
	if (arguments->operands[1])
		return op_reject(err, "name one event, or use --check-events");
	if (parse(arguments->operands[0], given, &spec, err) < 0)
		return -1;
	printf("%" PRIu64 "\n", given[UNIT_MASK]    ? spec.unit_mask
				: given[EXTRA_MASK] ? extra_bits(&spec)
						    : spec.number);
	return 0;
}

static bool print_name(void *context, const struct op_event_type *type)
{
	(void)context;
	return puts(type->name) < 0;
}

static int list_tracepoints(struct op_error *err)
{
	const char *obstacle = op_tracepoints_obstacle();
	if (obstacle) {
		op_reject(err, "cannot list the tracepoints");
		return op_advise(err, "%s", obstacle);
	}
	op_tracepoints_each(&(struct op_event_walk){ print_name, NULL });
	return 0;
}

static int check_action(const struct op_arguments *arguments,
			struct op_error *err)
{
	const char *chosen = NULL;
	for (int action = 0; action < ACTION_COUNT; action++) {
		const char *name = options[action].name;
		bool takes_events = action >= CHECK_EVENTS;
		if (!arguments->values[action])
			continue;
		if (chosen)
			return op_reject(err, "give --%s or --%s, not both",
					 chosen, name);
		if (takes_events != !!*arguments->operands)
			return op_reject(err, "--%s %s event", name,
					 takes_events ? "needs an"
						      : "takes no");
		chosen = name;
	}
	return 0;
}

static int answer(const struct op_arguments *arguments, struct op_error *err)
{
	const char *const *given = arguments->values;
	const struct op_cpu_type *cpu = op_cpu_type_find(given[CPU_TYPE], err);
	if (!cpu || check_action(arguments, err) < 0)
		return -1;
	if (given[CHECK_EVENTS])
		return check_events(arguments, err);
	if (*arguments->operands)
		return print_number(arguments, err);
	if (given[TRACEPOINTS])
		return list_tracepoints(err);
	if (given[GET_CPU_TYPE])
		puts(cpu->title);
	else if (given[GET_DEFAULT_EVENT])
		printf("%s:" DEFAULT_COUNT ":0:1:1\n", cpu->cycles);
	else
		return op_events_print(stdout, given[CPU_TYPE], given[XML],
				       err);
	return 0;
}

int ophelp_main(int argc, char **argv)
{
	struct op_arguments arguments;
	struct op_error err;
	if (op_options_parse(&ophelp, argc, argv, NULL, &arguments, &err))
		return op_options_print_error(&ophelp, &err);
	int result = 0;
	if (arguments.values[SHOW_VERSION])
		op_print_version(ophelp.name);
	else if (arguments.values[HELP] || arguments.values[USAGE])
		op_options_print_help(stdout, &ophelp);
	else
		result = answer(&arguments, &err);
	if (!result && (fflush(stdout) != 0 || ferror(stdout)))
		result = op_fail(&err, errno, "cannot write the answer");
	if (result < 0)
		fprintf(stderr, "ophelp: %s\n", err.message);
	return result < 0 ? EXIT_FAILURE : 0;
}
