/* opscope: run the command that its own name, or its first argument, names. */
#include "utils/commands.h"

#include "libop/compiler.h"
#include "libop/options.h"
#include "libop/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#define AS_COMMAND(name) { #name, name##_main },
#define AS_WORD(name) " " #name

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
} commands[] = { OP_COMMANDS(AS_COMMAND) };

static const char usage[] =
	"usage: opscope COMMAND [ARGUMENT...]\n"
	"A link to this program that is named after a command runs that one.\n"
	"Commands:" OP_COMMANDS(AS_WORD) "\n";

/* A copy may be called "operf-armhf". */
static const struct command *find_command(const char *path)
{
	for (size_t i = 0; i < OP_COUNT_OF(commands); i++)
		if (strstr(op_base_name(path), commands[i].name))
			return &commands[i];
	return NULL;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < OP_MIN(argc, 2); i++) {
		const struct command *command = find_command(argv[i]);
		if (!command)
			continue;
		prctl(PR_SET_NAME, command->name); /* for ps and pidof */
		return command->main(argc - i, argv + i);
	}
	if (argc == 2 && strcmp(argv[1], "--version") == 0) {
		op_print_version("opscope");
		return 0;
	}
	bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
	fputs(usage, asked ? stdout : stderr);
	return !asked;
}
