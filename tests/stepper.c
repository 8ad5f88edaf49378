/*
 * usage: stepper cfi|fp PROGRAM [ARGUMENT...]
 *
 * Runs a program one instruction at a time and unwinds it at each, against the
 * calls and returns that it was seen to make. A stack has to be that one, or a
 * truncated start of it. Prints "STEPS WHOLE WRONG", and details on stderr.
 */
#include "daemon/unwind/unwind.h"
#include "libop/cleanup.h"
#include "libop/settings.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define MAX_MAPPINGS 64
#define MAX_DEPTH 256
#define MAX_CALL_SIZE 15
#define SMALL_COPY_SIZE 512

struct mapping {
	uint64_t start, end, offset;
	char path[256];
	struct op_elf elf;
	struct opd_unwind_table *table;
};

struct registers {
	bool wide;
	uint64_t pc, sp, fp;
	uint64_t link; /* the return address, if a call was just made */
	uint64_t sampled[40];
};

/* A frame that is waiting for control to come back. */
struct caller {
	uint64_t pc, sp;
	bool exact; /* it is shown at `pc`, and not in a call before it */
};

static struct {
	pid_t pid;
	int memory;
	struct mapping mappings[MAX_MAPPINGS];
	size_t mapping_count;
	struct caller callers[MAX_DEPTH];
	size_t depth;
} child;

static bool read_word(const struct registers *now, uint64_t address,
		      uint64_t *word)
{
	*word = 0;
	return pread(child.memory, word, now->wide ? 8 : 4, address) > 0;
}

#if defined(__x86_64__)
static struct registers read_registers(void)
{
	struct user_regs_struct r;
	ptrace(PTRACE_GETREGS, child.pid, NULL, &r);
	struct registers now = {
		.wide = r.cs != 0x23,
		.pc = r.rip,
		.sp = r.rsp,
		.fp = r.rbp,
		.sampled = { r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp,
			     r.rsp, r.rip, r.r8, r.r9, r.r10, r.r11, r.r12,
			     r.r13, r.r14, r.r15 },
	};
	read_word(&now, now.sp, &now.link);
	return now;
}

static bool made_call(const struct registers *before,
		      const struct registers *now)
{
	return now->sp < before->sp && now->link != now->pc &&
	       now->link - before->pc - 1 < MAX_CALL_SIZE;
}
#elif defined(__aarch64__)
static struct registers read_registers(void)
{
	struct user_regs_struct r;
	ptrace(PTRACE_GETREGSET, child.pid, NT_PRSTATUS,
	       &(struct iovec){ &r, sizeof(r) });
	struct registers now = { true, r.pc, r.sp, r.regs[29], r.regs[30], {} };
	memcpy(now.sampled, &r, sizeof(r));
	return now;
}

static bool made_call(const struct registers *before,
		      const struct registers *now)
{
	uint32_t word = 0;
	if (pread(child.memory, &word, sizeof(word), before->pc) < 0)
		return false;
	/* Each step would make the store after LDXR fail, for ever. */
	if ((word & 0x3fe00000) == 0x08400000) {
		kill(child.pid, SIGKILL);
		errx(77, "cannot step through an exclusive load");
	}
	return now->pc != before->pc &&
	       (word >> 26 == 0x25 || word >> 16 == 0xd63f); /* BL, BLR */
}
#else
static struct registers read_registers(void)
{
	errx(77, "cannot step on this architecture");
}

#define made_call(before, now) false
#endif

static struct mapping *find_mapping(uint64_t address)
{
	for (size_t i = 0; i < child.mapping_count; i++)
		if (address >= child.mappings[i].start &&
		    address < child.mappings[i].end)
			return &child.mappings[i];
	return NULL;
}

static void add_mapping(const struct mapping *found)
{
	if (child.mapping_count == MAX_MAPPINGS)
		errx(1, "too many mappings");
	struct mapping *mapping = &child.mappings[child.mapping_count++];
	*mapping = *found;
	int fd = open(mapping->path, O_RDONLY);
	struct op_extent extent = op_extent_of_file(fd, lseek(fd, 0, SEEK_END));
	if (fd < 0) {
		extent = op_extent_of_file(child.memory,
					   mapping->end - mapping->start);
		extent.start = mapping->start;
	}
	struct op_error ignored;
	if (op_elf_open(&mapping->elf, extent, &ignored) == 0)
		mapping->table = opd_unwind_table_create(&mapping->elf);
}

static void read_mappings(void)
{
	OP_AUTO_FREE char *path = op_format("/proc/%d/maps", child.pid);
	FILE *maps = fopen(path, "r");
	for (char line[512], mode[5]; fgets(line, sizeof(line), maps);) {
		struct mapping found = { 0 };
		if (sscanf(line,
			   "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64
			   " %*s %*s %255s",
			   &found.start, &found.end, mode, &found.offset,
			   found.path) == 5 &&
		    mode[2] == 'x' && !find_mapping(found.start))
			add_mapping(&found);
	}
	fclose(maps);
}

static bool locate(void *context, uint64_t address, struct opd_code *code)
{
	(void)context;
	const struct mapping *mapping = find_mapping(address);
	if (!mapping)
		return false;
	*code = (struct opd_code){
		.location = { address - mapping->start + mapping->offset,
			      mapping - child.mappings, 0 },
		.table = mapping->table,
	};
	return true;
}

/* As the kernel does it, with no regard for whose frame pointer it is. */
static size_t read_chain(const struct registers *now, uint64_t *chain)
{
	size_t count = 0;
	chain[count++] = now->pc;
	for (uint64_t fp = now->fp;
	     count < MAX_DEPTH &&
	     read_word(now, fp + (now->wide ? 8 : 4), &chain[count]) &&
	     read_word(now, fp, &fp);)
		count++;
	return count;
}

static enum op_account unwind(const struct registers *now, bool by_fp,
			      struct opd_frames *frames)
{
	static uint8_t stack[OP_DEFAULT_STACK_SIZE];
	uint64_t chain[MAX_DEPTH];
	size_t chain_size = by_fp ? read_chain(now, chain) * sizeof(*chain) : 0;
	ssize_t copied =
		pread(child.memory, stack,
		      by_fp ? SMALL_COPY_SIZE : sizeof(stack), now->sp);
	struct opd_user_state state = {
		.wide = now->wide,
		.registers = op_cursor_over(now->sampled, sizeof(now->sampled),
					    OP_HOST_BIG_ENDIAN),
		.stack = op_cursor_over(stack, OP_MAX(copied, 0),
					OP_HOST_BIG_ENDIAN),
		.chain = op_cursor_over(chain, chain_size, OP_HOST_BIG_ENDIAN),
	};
	return opd_unwind(&state, &(struct opd_address_space){ locate, NULL },
			  frames);
}

static bool is_right(const struct opd_frames *frames, bool whole)
{
	if (frames->count > child.depth + 1 ||
	    (whole && frames->count != child.depth + 1))
		return false;
	for (size_t i = 1; i < frames->count; i++) {
		const struct caller *caller = &child.callers[child.depth - i];
		struct opd_code code;
		if (!locate(NULL, caller->pc - !caller->exact, &code) ||
		    memcmp(&code.location, &frames->items[i],
			   sizeof(code.location)) != 0)
			return false;
	}
	return true;
}

static void describe(const char *verdict, const struct opd_frames *frames)
{
	fprintf(stderr, "%s, %zu of %zu:", verdict, frames->count,
		child.depth + 1);
	for (size_t i = 0; i < frames->count; i++)
		fprintf(stderr, " %s+%#" PRIx64,
			child.mappings[frames->items[i].image].path,
			frames->items[i].offset);
	fputc('\n', stderr);
}

static void push_caller(uint64_t pc, uint64_t sp, bool exact)
{
	if (child.depth == MAX_DEPTH)
		errx(1, "the stack is too deep");
	child.callers[child.depth++] = (struct caller){ pc, sp, exact };
}

static void track(const struct registers *before, const struct registers *now,
		  bool signalled)
{
	const struct caller *top = child.callers + child.depth;
	if (signalled) {
		push_caller(before->pc, before->sp, true);
		push_caller(now->link, now->sp, true);
	} else if (made_call(before, now)) {
		push_caller(now->link, before->sp, false);
	} else if (child.depth && now->pc == top[-1].pc &&
		   now->sp >= top[-1].sp) {
		child.depth--;
	}
}

/* Returns the signal that stopped the child, or 0 once it has ended. */
static int wait_for_stop(void)
{
	int status;
	if (waitpid(child.pid, &status, 0) < 0 ||
	    (!WIFSTOPPED(status) && status != 0))
		errx(1, "the program failed");
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void start(char **command)
{
	child.pid = fork();
	if (child.pid == 0) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
			_exit(77);
		execve(command[0], command, (char *[]){ NULL });
		_exit(1);
	}
	int status;
	if (waitpid(child.pid, &status, 0) < 0 || !WIFSTOPPED(status))
		errx(WEXITSTATUS(status), "cannot trace %s", command[0]);
	OP_AUTO_FREE char *path = op_format("/proc/%d/mem", child.pid);
	child.memory = open(path, O_RDONLY);
	read_mappings();
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: stepper cfi|fp PROGRAM [ARGUMENT...]");
	bool by_fp = strcmp(argv[1], "fp") == 0;
	start(argv + 2);
	unsigned long steps = 0, whole = 0, wrong = 0;
	struct registers now = read_registers();
	for (int stop = SIGTRAP; stop; steps++) {
		if (!find_mapping(now.pc))
			read_mappings();
		struct op_location items[MAX_DEPTH];
		struct opd_frames frames = { items, 0, MAX_DEPTH, NULL };
		bool ended =
			unwind(&now, by_fp, &frames) == OP_ACCOUNT_STACK_WHOLE;
		bool right = is_right(&frames, ended);
		whole += ended;
		wrong += !right;
		if (!right || (!ended && !by_fp))
			describe(right ? "truncated" : "wrong", &frames);

		long signal = stop == SIGUSR1 ? stop : 0;
		ptrace(PTRACE_SINGLESTEP, child.pid, NULL, signal);
		stop = wait_for_stop();
		struct registers before = now;
		if (stop) {
			now = read_registers();
			track(&before, &now, signal);
		}
	}
	printf("%lu %lu %lu\n", steps, whole, wrong);
	return 0;
}
