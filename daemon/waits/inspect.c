/* What /proc shows of a thread whose last switch was not seen. See proc(5). */
#include "daemon/waits/thread.h"
#include "libop/cleanup.h"
#include "libop/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>

/* The kernel's PF_EXITING and PF_KTHREAD. */
#define FLAG_EXITING 0x4
#define FLAG_KERNEL_THREAD 0x200000

#ifdef SYS_futex
#define IS_OLD_FUTEX(number) ((number) == SYS_futex)
#else
#define IS_OLD_FUTEX(number) false
#endif
/* futex_time64, on every 32-bit architecture. */
#define IS_FUTEX(number) \
	(IS_OLD_FUTEX(number) || (sizeof(long) == 4 && (number) == 422))

static int open_file(uint32_t pid, uint32_t tid, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task/%" PRIu32 "/%s",
		 pid, tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Not by lines, as a name may hold a line break. */
static void read_text(uint32_t pid, uint32_t tid, const char *name, char *text,
		      size_t size)
{
	OP_AUTO_CLOSE int fd = open_file(pid, tid, name);
	ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
	text[OP_MAX(length, 0)] = '\0';
}

bool opd_inspect_status(uint32_t pid, uint32_t tid,
			struct opd_thread_status *status)
{
	char text[256];
	read_text(pid, tid, "stat", text, sizeof(text));
	char *start = strchr(text, '('), *end = strrchr(text, ')');
	if (!start || !end || end < start || end[1] != ' ')
		return false;
	snprintf(status->name, sizeof(status->name), "%.*s",
		 (int)(end - start - 1), start + 1);
	status->runnable = end[2] == 'R';
	/* The flags are the seventh field after the name. */
	char *field = end;
	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	unsigned long flags = field ? strtoul(field, NULL, 10) : 0;
	status->in_kernel = flags & FLAG_KERNEL_THREAD;
	return !(flags & FLAG_EXITING);
}

static struct op_cursor copy_stack(struct opd_waits *waits,
				   const struct opd_thread *thread, uint64_t sp)
{
	uint32_t size = waits->counter->settings->stack_size;
	size = OP_MAX(size, OP_DEFAULT_STACK_SIZE);
	waits->stack_copy.size = 0;
	uint8_t *copy = op_buffer_extend(&waits->stack_copy, size);
	OP_AUTO_CLOSE int fd = open_file(thread->pid, thread->tid, "mem");
	ssize_t length = copy && fd >= 0 ? pread(fd, copy, size, (off_t)sp) : 0;
	return op_cursor_over(copy, OP_MAX(length, 0), OP_HOST_BIG_ENDIAN);
}

void opd_inspect_stop(struct opd_waits *waits, struct opd_thread *thread)
{
	/* The stacks of a few waits would pass for those of all. */
	if (waits->flags & OP_EVENT_NO_STACKS || thread->in_kernel)
		return;
	/* The call's number, its six arguments, the stack pointer and the PC.
	 */
	char text[256], *next = text;
	read_text(thread->pid, thread->tid, "syscall", text, sizeof(text));
	long number = strtol(text, &next, 10);
	uint64_t words[8] = { 0 };
	for (size_t i = number < 0 ? 6 : 0; i < OP_COUNT_OF(words); i++)
		words[i] = strtoull(next, &next, 16);
	if (!words[7])
		return;
	OP_AUTO_BUFFER struct op_buffer registers = {
		.big_endian = OP_HOST_BIG_ENDIAN
	};
	opd_unwind_put_registers(&registers, words, words[6], words[7]);
	struct opd_sample sample = opd_thread_sample(waits, thread);
	sample.address = words[7];
	sample.has_user_state = registers.size && !registers.failed;
	sample.user = (struct opd_user_state){
		.wide = sizeof(long) == 8,
		.registers = op_buffer_cursor(&registers),
		.stack = copy_stack(waits, thread, words[6]),
		.in_kernel = true,
	};
	opd_stop_set(waits, thread, &sample, IS_FUTEX(number));
}
