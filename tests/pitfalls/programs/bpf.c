/* bpf [pause]: load a socket filter that does sums, and send it packets. */
#include "hot.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH 2000

static int load(void)
{
	static struct bpf_insn program[LENGTH] = {
		{ .code = BPF_ALU64 | BPF_MOV, .imm = 1 }
	};
	for (int i = 1; i < LENGTH - 2; i++)
		program[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL,
						.imm = 77 };
	program[LENGTH - 2] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV };
	program[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = LENGTH,
				       .prog_name = "sums" };
	attr.insns = (uintptr_t)program;
	attr.license = (uintptr_t) "GPL";
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	(void)argv;
	int filter = load(), pair[2];
	if (filter < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) < 0 ||
	    setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &filter,
		       sizeof(filter)) < 0)
		return 1;
	close(creat("ready", 0666));
	while (argc > 1 && access("go", F_OK) < 0)
		usleep(5000);
	/* The filter drops them all. */
	for (long end = cpu_milliseconds() + 100; cpu_milliseconds() < end;)
		for (int i = 0; i < 100; i++)
			send(pair[0], "", 1, 0);
	return 0;
}
