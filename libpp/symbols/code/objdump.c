/*
 * Disassembling by an objdump program. One run covers many ranges and the code
 * between them; the lines that lie in a range are picked from its output.
 */
#include "libop/cleanup.h"
#include "libop/path.h"
#include "libpp/symbols/code/decoder.h"
#include "libpp/symbols/code/objdump_output.h"
#include "libpp/symbols/workers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Starting again is cheaper than reading through this much unwanted code. */
#define MAX_GAP (UINT64_C(1) << 20)
#define MAX_TRIPLETS 3
#define EXIT_NOT_FOUND 127

static const struct {
	uint16_t machine;
	const char *triplets[MAX_TRIPLETS];
} toolchains[] = {
	{ EM_X86_64, { "x86_64-linux-gnu" } },
	{ EM_386, { "i686-linux-gnu", "x86_64-linux-gnu" } },
	{ EM_AARCH64,
	  { "aarch64-linux-gnu", "aarch64-none-linux-gnu",
	    "aarch64-linux-musl" } },
	{ EM_ARM,
	  { "arm-linux-gnueabihf", "arm-linux-gnueabi", "arm-none-eabi" } },
	{ EM_PPC, { "powerpc-linux-gnu", "powerpc64-linux-gnu" } },
	{ EM_PPC64, { "powerpc64le-linux-gnu", "powerpc64-linux-gnu" } },
	{ EM_RISCV, { "riscv64-linux-gnu", "riscv64-unknown-elf" } },
	{ EM_S390, { "s390x-linux-gnu" } },
	{ EM_MIPS,
	  { "mipsel-linux-gnu", "mips-linux-gnu", "mips64el-linux-gnuabi64" } },
	{ EM_SPARCV9, { "sparc64-linux-gnu" } },
	{ EM_SPU, { "spu-elf", "spu" } },
};

struct runner {
	op_list programs; /* the first that exists is run */
	op_list options;  /* of every run */
	char *path;
	struct pp_objdump_output output;
};

static void runner_free(struct runner *runner)
{
	op_list_free(&runner->programs);
	op_list_free(&runner->options);
	free(runner->path);
	pp_objdump_output_free(&runner->output);
}

static bool list_programs(op_list *programs, uint16_t machine)
{
	const char *chosen = getenv("OBJDUMP");
	if (chosen && *chosen)
		return op_list_add(programs, chosen);
	for (size_t i = 0; i < OP_COUNT_OF(toolchains); i++) {
		const char *const *triplets = toolchains[i].triplets;
		for (size_t j = 0; toolchains[i].machine == machine &&
				   j < MAX_TRIPLETS && triplets[j];
		     j++) {
			OP_AUTO_FREE char *name =
				op_format("%s-objdump", triplets[j]);
			if (!name || !op_list_add(programs, name))
				return false;
		}
	}
	return op_list_add(programs, "objdump");
}

static bool list_options(op_list *options, const struct op_elf *elf,
			 const op_list *arguments)
{
	/* All of a module's sections start at 0. */
	bool ok = op_list_split(options, "-d,-z,--no-show-raw-insn") &&
		  (elf->type != ET_REL || op_list_split(options, "-j,.text"));
	OP_EACH(argument, arguments)
		ok = ok && op_list_add(options, *argument);
	return ok;
}

/* Closes @fd. False when memory runs out. */
static bool read_output(struct pp_objdump_output *output, int fd)
{
	FILE *in = fdopen(fd, "r");
	if (!in) {
		close(fd);
		return false;
	}
	OP_AUTO_FREE char *line = NULL;
	for (size_t room = 0; getline(&line, &room, in) > 0;) {
		pp_job_progress();
		line[strcspn(line, "\n")] = '\0';
		pp_objdump_take_line(output, line);
	}
	fclose(in);
	return true;
}

static _Noreturn void become_objdump(const struct runner *runner,
				     uint64_t start, uint64_t stop, int output,
				     int errors)
{
	/* One that hangs ends with the worker that gives up on it. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	char **argv = calloc(runner->options.count + 5, sizeof(*argv));
	if (!argv || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(errors, STDERR_FILENO) < 0 || setenv("LC_ALL", "C", 1) < 0)
		_exit(EXIT_FAILURE);
	size_t count = 1;
	OP_EACH(option, &runner->options)
		argv[count++] = *option;
	argv[count++] = op_format("--start-address=0x%" PRIx64, start);
	argv[count++] = op_format("--stop-address=0x%" PRIx64, stop);
	argv[count] = runner->path;
	OP_EACH(program, &runner->programs) {
		argv[0] = *program;
		execvp(*program, argv);
	}
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", runner->programs.items[0],
		strerror(errno));
	_exit(EXIT_NOT_FOUND);
}

static int explain_failure(const struct runner *runner, int errors,
			   struct op_error *err)
{
	char text[512] = "";
	if (pread(errors, text, sizeof(text) - 1, 0) < 0)
		text[0] = '\0';
	char *first = op_trim(text);
	first[strcspn(first, "\n")] = '\0';
	return op_reject(err,
			 "%s; check any --objdump-params, and install %s or "
			 "name another objdump in $OBJDUMP",
			 *first ? first : "objdump gave no instructions",
			 runner->programs.items[0]);
}

static int run_objdump(struct runner *runner, uint64_t start, uint64_t stop,
		       struct op_error *err)
{
	/* A file never fills, as a second pipe would while the first is read.
	 */
	OP_AUTO_CLOSE int errors = memfd_create("stderr", MFD_CLOEXEC);
	int ends[2];
	if (errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return op_fail(err, errno, "cannot start objdump");
	OP_AUTO_CLOSE int ours = ends[0];
	OP_AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return op_fail(err, errno, "cannot start objdump");
	if (pid == 0)
		become_objdump(runner, start, stop, theirs, errors);
	op_close_at(&theirs);
	size_t before = runner->output.lines.count;
	runner->output.next = start;
	runner->output.stop = stop;
	bool room = read_output(&runner->output, op_take_fd(&ours));
	int status = 0;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	if (!room)
		return op_out_of_memory(err);
	return status || runner->output.lines.count == before
		       ? explain_failure(runner, errors, err)
		       : 0;
}

static int run_all(struct runner *runner, struct op_error *err)
{
	const struct pp_code_range *range = runner->output.binary->ranges.items;
	const struct pp_code_range *end =
		range + runner->output.binary->ranges.count;
	while (range < end) {
		uint64_t start = range->address - range->lead;
		uint64_t stop = range->address;
		for (; range < end && (range->address < stop ||
				       range->address - stop < MAX_GAP);
		     range++)
			stop = OP_MAX(stop, range->address + range->size);
		if (run_objdump(runner, start, stop + PP_MAX_INSTRUCTION_SIZE,
				err) < 0)
			return -1;
	}
	return 0;
}

int pp_decode_by_objdump(const struct pp_disassembly *binary,
			 const struct op_elf *elf, const op_list *arguments,
			 struct op_buffer *reply, struct op_error *err)
{
	OP_AUTO(runner_free) struct runner runner = { .output.binary = binary };
	/* An image inside another file has to become a file of its own. */
	OP_AUTO_CLOSE int copy =
		binary->embedded_offset ? memfd_create("image", 0) : -1;
	if (binary->embedded_offset &&
	    (copy < 0 || !op_extent_copy(&elf->extent, copy)))
		return op_fail(err, errno, "cannot copy it for objdump");
	/* From the root, a path is never taken for an option. */
	runner.path = copy < 0 ? op_path_absolute(binary->path)
			       : op_format("/proc/self/fd/%d", copy);
	if (!runner.path || !list_programs(&runner.programs, elf->machine) ||
	    !list_options(&runner.options, elf, arguments))
		return op_out_of_memory(err);
	if (run_all(&runner, err) < 0)
		return -1;
	pp_objdump_put_reply(&runner.output, reply);
	return 0;
}
