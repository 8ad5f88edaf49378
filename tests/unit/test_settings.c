#include "libop/cleanup.h"
#include "libop/daemonrc.h"
#include "libop/file.h"
#include "libop/options.h"
#include "tests/unit/unit.h"

static struct op_settings settings;
static struct op_arguments arguments;

static int parse_words(enum op_program program, char **argv)
{
	static const struct op_option own[] = { { "dump", 'd', .help = "" } };
	const struct op_command command = { .name = "test",
					    .program = program,
					    .options = own,
					    .option_count = OP_COUNT_OF(own),
					    .takes_operands =
						    program == OP_OPERF };
	int argc = 0;
	while (argv[argc])
		argc++;
	op_settings_free(&settings);
	return op_options_parse(&command, argc, argv, &settings, &arguments,
				&err);
}

#define parse(program, ...) \
	parse_words(program, (char *[]){ "test", __VA_ARGS__, NULL })

static int read_rc(const char *text)
{
	op_settings_free(&settings);
	return op_daemonrc_parse(text, "rc", OP_ALL_FIELDS, &settings,
				 &test_log, &err);
}

static void assert_path(const char *path, const char *below_here)
{
	OP_AUTO_FREE char *here = getcwd(NULL, 0);
	OP_AUTO_FREE char *expected = op_format("%s/%s", here, below_here);
	ck_assert_str_eq(path, expected);
}

START_TEST(eclipse_settings_are_understood)
{
	assert_ok(parse(OP_OPCONTROL, "--separate=library,kernel,",
			"--no-vmlinux", "--callgraph", "7",
			"--event=CPU_CLK_UNHALTED:100000:0:1:1", "-e",
			"page-faults", "--verbose", "sfile,arcs"));
	ck_assert_uint_eq(settings.separate,
			  OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL);
	ck_assert_uint_eq(settings.depth, 7);
	ck_assert_uint_eq(settings.events.count, 2);
	ck_assert(settings.verbose);
	ck_assert(arguments.given ==
		  (OP_FIELD(separate) | OP_FIELD(vmlinux) | OP_FIELD(depth) |
		   OP_FIELD(events) | OP_FIELD(verbose)));
}
END_TEST

START_TEST(letters_differ_between_commands)
{
	char *argv[] = { "test", "-gct", "-d", "prog", "-e", "x", NULL };
	assert_ok(parse_words(OP_OPERF, argv));
	ck_assert_uint_eq(settings.depth, OP_MAX_STACK_DEPTH);
	ck_assert_uint_eq(settings.separate,
			  OP_SEPARATE_CPU | OP_SEPARATE_THREAD);
	ck_assert_ptr_nonnull(arguments.values[0]);
	ck_assert_ptr_eq(arguments.operands, &argv[3]);
	assert_ok(parse(OP_OPCONTROL, "-c", "3"));
	ck_assert_uint_eq(settings.depth, 3);
}
END_TEST

START_TEST(the_daemon_takes_seven_field_events)
{
	assert_ok(parse(OP_OPROFILED,
			"--events=CPU_CLK_UNHALTED:60:0:100000:0:0:1,"
			"page-faults:5:0:1:1,"));
	ck_assert_str_eq(settings.events.items[0],
			 "CPU_CLK_UNHALTED:100000:0:0:1");
	ck_assert_str_eq(settings.events.items[1], "page-faults:5:0:1:1");
}
END_TEST

START_TEST(bad_options_are_named)
{
	static const struct {
		char *option;
		const char *message;
	} cases[] = {
		{ "--event=nonsense", "unknown event \"nonsense\"" },
		{ "--callgraph=1025", "--callgraph: \"1025\" is not" },
		{ "--callgraph=-1", "from 0 to 1024" },
		{ "--callgraph", "--callgraph needs a value" },
		{ "--no-vmlinux=1", "--no-vmlinux takes no value" },
		{ "--stack-size=8", "from 64 to 65528" },
		{ "--separate=lib,cpus", "\"cpus\" is not none" },
		{ "--unwind=dwarf", "not cfi or fp" },
		{ "--vmlinux=absent", "No such file" },
		{ "--vmlinux=text", "not an ELF file" },
		{ "--session-dir=", "is empty" },
		{ "--session-dir=a\nb", "line break" },
		{ "--xen=/boot/xen", "OProfile's kernel driver" },
		{ "--nonsense", "option --nonsense" },
		{ "-Z", "unknown option -Z" },
		{ "start", "unexpected \"start\"" },
	};
	test_write_file("text", "not a kernel", 12);
	for (size_t i = 0; i < OP_COUNT_OF(cases); i++)
		assert_fails(parse(OP_OPCONTROL, cases[i].option),
			     cases[i].message);
}
END_TEST

START_TEST(images_are_made_canonical)
{
	ck_assert(mkdir("real", 0700) == 0 && symlink("real", "link") == 0);
	test_write_file("real/a,b", "", 0);
	assert_ok(parse(OP_OPCONTROL, "--image=./link//lib*.so,*/mill",
			"--image=link/a,b", "--session-dir=link/./x/"));
	ck_assert_uint_eq(settings.image_filter.count, 3);
	assert_path(settings.image_filter.items[0], "real/lib*.so");
	ck_assert_str_eq(settings.image_filter.items[1], "*/mill");
	assert_path(settings.image_filter.items[2], "real/a,b");
	assert_path(settings.session_dir, "link/x");
	assert_ok(parse(OP_OPCONTROL, "--image=/a", "--image=all",
			"--session-dir=//."));
	ck_assert_uint_eq(settings.image_filter.count, 0);
	ck_assert_str_eq(settings.session_dir, "/");
}
END_TEST

START_TEST(oprofiles_file_is_read_in_silence)
{
	assert_ok(read_rc("SESSION_DIR=/var/lib/oprofile\n"
			  "CHOSEN_EVENTS_0=CPU_CLK_UNHALTED:100000:0:1:1\n"
			  "NR_CHOSEN=1\nSEPARATE_LIB=0\nSEPARATE_KERNEL=1\n"
			  "SEPARATE_THREAD=0\nSEPARATE_CPU=0\nVMLINUX=none\n"
			  "IMAGE_FILTER=\nBUF_SIZE=65536\nCPU_BUF_SIZE=0\n"
			  "CALLGRAPH=16\nKERNEL_RANGE=c0100000,c0400000\n"
			  "XENIMAGE=none\nNOTE_SIZE=0\n"));
	ck_assert_str_eq(test_warnings, "");
	ck_assert_uint_eq(settings.events.count, 1);
	ck_assert_uint_eq(settings.separate,
			  OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL);
	ck_assert_uint_eq(settings.buffer_size, 65536);
	ck_assert_uint_eq(settings.depth, 16);
	ck_assert_ptr_null(settings.vmlinux);
}
END_TEST

START_TEST(a_hand_edited_file_reads_the_same)
{
	assert_ok(read_rc("\xef\xbb\xbf"
			  "callgraph = 3\r\n\r\n# SEPARATE_CPU=1\r\n"
			  "  export Session_Dir=\"/a b/#\\\"c\" # \"x\"\r"
			  "CALLGRAPH\t=\t'5'  \n"
			  "CHOSEN_EVENTS_1 = page-faults # rare\n"
			  "CHOSEN_EVENTS_0=cpu-clock\n"
			  "CALGRAPH=9\nIMAGE_FILTER=/g++#1, /x\\,y"));
	ck_assert_uint_eq(settings.depth, 5);
	ck_assert_uint_eq(settings.separate, 0);
	ck_assert_str_eq(settings.session_dir, "/a b/#\"c");
	ck_assert_str_eq(settings.events.items[0], "cpu-clock");
	ck_assert_str_eq(settings.events.items[1], "page-faults");
	ck_assert_str_eq(settings.image_filter.items[0], "/g++#1");
	ck_assert_str_eq(settings.image_filter.items[1], "/x,y");
	ck_assert_str_eq(test_warnings,
			 "rc:8: unknown key CALGRAPH is ignored\n");
}
END_TEST

START_TEST(a_bad_line_names_its_remedy)
{
	assert_fails(read_rc("\r\nCALLGRAPH=deep\r\nFREQUENCY=99\r\n"),
		     "rc:2: CALLGRAPH: \"deep\"");
	ck_assert(strstr(err.message, "opcontrol --callgraph=DEPTH"));
	ck_assert_uint_eq(settings.frequency, 99);
	assert_fails(read_rc("SEPARATE_CPU=2"), "opcontrol --separate=LIST");
	assert_fails(read_rc("CALLGRAPH: 5"), "\"=\" must follow");
	assert_fails(read_rc("SESSION_DIR=\"/a"), "quotes");
	assert_fails(read_rc("SESSION_DIR=data"), "not an absolute path");
	assert_fails(read_rc("NR_CHOSEN=2\nCHOSEN_EVENTS_0=cycles"),
		     "rc:1: NR_CHOSEN: fewer events");
}
END_TEST

START_TEST(an_edit_keeps_the_other_lines)
{
	assert_ok(
		parse(OP_OPCONTROL, "--event=cycles", "-c", "2", "-i", "all"));
	OP_AUTO_FREE char *text = op_daemonrc_edit(
		"# mine\r\nNR_CHOSEN=2\nCHOSEN_EVENTS_0=x\nCHOSEN_EVENTS_1=y\n"
		"IMAGE_FILTER=/a\nOTHER=1\nFREQUENCY=bad",
		arguments.given, &settings);
	ck_assert_str_eq(text, "# mine\nCHOSEN_EVENTS_0=cycles\nNR_CHOSEN=1\n"
			       "OTHER=1\nFREQUENCY=bad\nCALLGRAPH=2\n");
}
END_TEST

START_TEST(any_path_survives_saving)
{
	static const char alphabet[] = "ab \t#\"'\\,+=$;~\xc3\xa9";
	OP_AUTO_FREE char *home = getcwd(NULL, 0);
	setenv("HOME", home, 1);
	uint64_t seed = 1;
	for (int round = 0; round < 200; round++) {
		char option[32] = "--session-dir=/";
		char *path = strchr(option, '/');
		for (size_t i = 1 + test_random(&seed) % 10; i; i--)
			path[i] =
				alphabet[test_random(&seed) % strlen(alphabet)];
		assert_ok(parse(OP_OPCONTROL, option));
		assert_ok(op_daemonrc_save(arguments.given, &settings, &err));
		op_settings_free(&settings);
		assert_ok(
			op_daemonrc_load(OP_ALL_FIELDS, &settings, NULL, &err));
		ck_assert_str_eq(settings.session_dir, path);
	}
	test_write_file(".oprofile/daemonrc", "\xff\xfeN\0R\0", 6);
	assert_fails(op_daemonrc_load(OP_ALL_FIELDS, &settings, NULL, &err),
		     "UTF-8");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, eclipse_settings_are_understood);
	tcase_add_test(tests, letters_differ_between_commands);
	tcase_add_test(tests, the_daemon_takes_seven_field_events);
	tcase_add_test(tests, bad_options_are_named);
	tcase_add_test(tests, images_are_made_canonical);
	tcase_add_test(tests, oprofiles_file_is_read_in_silence);
	tcase_add_test(tests, a_hand_edited_file_reads_the_same);
	tcase_add_test(tests, a_bad_line_names_its_remedy);
	tcase_add_test(tests, an_edit_keeps_the_other_lines);
	tcase_add_test(tests, any_path_survives_saving);
}
