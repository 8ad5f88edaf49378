#include "libop/options.h"

#include <getopt.h>

#define MAX_OPTIONS (OP_MAX_OWN_OPTIONS + 8 * sizeof(op_fields))
#define FIRST_LONG_CODE 256
#define HELP_COLUMN 30

/* The options of one command: its own, then its settings. */
struct menu {
	size_t count;
	struct entry {
		const struct op_option *option;
		const struct op_setting *setting; /* NULL for an own option */
		char letter;
	} entries[MAX_OPTIONS];
};

/* @code is a letter, or FIRST_LONG_CODE plus an index. */
static const struct entry *find_entry(const struct menu *menu, int code)
{
	if (code >= FIRST_LONG_CODE)
		return &menu->entries[code - FIRST_LONG_CODE];
	for (size_t i = 0; code && i < menu->count; i++)
		if (menu->entries[i].letter == code)
			return &menu->entries[i];
	return NULL;
}

static void add_entry(struct menu *menu, const struct op_option *option,
		      const struct op_setting *setting)
{
	struct entry entry = { .option = option, .setting = setting };
	if (!find_entry(menu, option->letter))
		entry.letter = option->letter;
	menu->entries[menu->count++] = entry;
}

static void fill_menu(struct menu *menu, const struct op_command *command)
{
	menu->count = 0;
	for (size_t i = 0; i < command->option_count; i++)
		add_entry(menu, &command->options[i], NULL);
	OP_EACH_SETTING(setting)
		if (setting->programs & command->program)
			add_entry(menu, &setting->option, setting);
}

/* Both arrays start zeroed. A letter never takes an optional value. */
static void fill_getopt_tables(const struct menu *menu, char *letters,
			       struct option *names)
{
	for (size_t i = 0; i < menu->count; i++) {
		const struct entry *entry = &menu->entries[i];
		names[i].name = entry->option->name;
		names[i].val = FIRST_LONG_CODE + (int)i;
		if (entry->option->value)
			names[i].has_arg = entry->option->implied
						   ? optional_argument
						   : required_argument;
		/* getopt reports -? as an unknown letter. */
		if (!entry->letter || entry->letter == '?')
			continue;
		*letters++ = entry->letter;
		if (names[i].has_arg == required_argument)
			*letters++ = ':';
	}
}

static int reject_option(const struct menu *menu, int code, const char *word,
			 struct op_error *err)
{
	const struct entry *entry = find_entry(menu, optopt);
	if (entry)
		return op_reject(err, "--%s %s", entry->option->name,
				 code == ':' ? "needs a value"
					     : "takes no value");
	if (optopt)
		op_error_set(err, 0, "unknown option -%c", optopt);
	else
		op_error_set(err, 0, "unknown or ambiguous option %s", word);
	err->code = ENOENT;
	return -1;
}

static const char *take_value(const struct op_command *command,
			      const struct op_option *option, char **argv)
{
	if (optarg)
		return optarg;
	if (option->value && !command->takes_operands && argv[optind] &&
	    *argv[optind] != '-')
		return argv[optind++];
	return option->implied ? option->implied : "";
}

int op_options_parse(const struct op_command *command, int argc, char **argv,
		     struct op_settings *settings,
		     struct op_arguments *arguments, struct op_error *err)
{
	struct menu menu;
	char letters[2 * MAX_OPTIONS + 3] = "";
	struct option names[MAX_OPTIONS + 1] = { 0 };
	fill_menu(&menu, command);
	fill_getopt_tables(
		&menu, stpcpy(letters, command->mixes_operands ? ":" : "+:"),
		names);
	*arguments = (struct op_arguments){ 0 };

	for (optind = 0;;) {
		optarg = NULL;
		optopt = 0;
		int code = getopt_long(argc, argv, letters, names, NULL);
		if (code < 0)
			break;
		bool unknown = code == '?' && optopt != '?';
		const struct entry *entry = find_entry(&menu, code);
		if (unknown || !entry)
			return reject_option(&menu, code, argv[optind - 1],
					     err);
		const char *value = take_value(command, entry->option, argv);
		if (!entry->setting) {
			arguments->values[entry - menu.entries] = value;
			continue;
		}
		if (op_setting_parse(entry->setting, value, false, settings,
				     err) < 0)
			return op_reject(err, "--%s: %s", entry->option->name,
					 err->message);
		arguments->given |= op_setting_field(entry->setting);
	}
	arguments->operands = argv + optind;
	if (*arguments->operands && !command->takes_operands)
		return op_reject(err, "unexpected \"%s\"; see `%s --help`",
				 *arguments->operands, command->name);
	return 0;
}

static void print_entry(FILE *out, const struct entry *entry)
{
	const struct op_option *option = entry->option;
	int width = entry->letter ? fprintf(out, "  -%c, ", entry->letter)
				  : fprintf(out, "      ");
	width += fprintf(out, "--%s", option->name);
	if (option->value)
		width += fprintf(out, option->implied ? "[=%s]" : "=%s",
				 option->value);
	fprintf(out, "%*s %s\n", OP_MAX(HELP_COLUMN - width, 0), "",
		option->help);
}

void op_options_print_help(FILE *out, const struct op_command *command)
{
	struct menu menu;
	fill_menu(&menu, command);
	fprintf(out, "%s\n\n", command->usage);
	for (size_t i = 0; i < menu.count; i++) {
		if (i == command->option_count)
			fputs("\nSettings:\n", out);
		if (menu.entries[i].option->help)
			print_entry(out, &menu.entries[i]);
	}
}

int op_options_print_error(const struct op_command *command,
			   const struct op_error *err)
{
	fprintf(stderr, "%s: %s\n", command->name, err->message);
	if (err->code == ENOENT)
		op_options_print_help(stderr, command);
	return EXIT_FAILURE;
}

void op_print_version(const char *program_name)
{
	printf("%s: oprofile %s compiled on %s (%s)\n", program_name,
	       PACKAGE_VERSION, __DATE__, PACKAGE_NAME);
}
