#include "libpp/symbols/code/disassemble.h"

#include "libop/cleanup.h"
#include "libpp/symbols/binary.h"
#include "libpp/symbols/code/decoder.h"
#include "libpp/symbols/workers.h"

struct task {
	const struct pp_disassembly *binary;
	const op_list *objdump_arguments;
};

static int run(const void *input, struct op_buffer *reply, struct op_error *err)
{
	const struct task *task = input;
	const struct pp_disassembly *binary = task->binary;
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	if (pp_elf_file_open(&file, binary->path, binary->embedded_offset,
			     err) < 0)
		return -1;
	if (file.elf.machine == EM_SPU)
		return pp_decode_spu(binary, &file.elf, task->objdump_arguments,
				     reply, err);
	int done =
		task->objdump_arguments->count
			? 0
			: pp_decode_in_process(binary, &file.elf, reply, err);
	if (done)
		return done < 0 ? -1 : 0;
	return pp_decode_by_objdump(binary, &file.elf, task->objdump_arguments,
				    reply, err);
}

static bool take_reply(struct pp_disassembly *binary, bool failed)
{
	struct op_cursor in = op_buffer_cursor(&binary->reply);
	if (failed) {
		binary->failure = op_read_string(&in);
		return true;
	}
	binary->format = op_read_string(&in);
	while (op_cursor_left(&in)) {
		struct pp_decoded instruction = pp_read_decoded(&in);
		if (instruction.range < binary->ranges.count &&
		    !OP_APPEND(&binary->instructions, instruction))
			return false;
	}
	return true;
}

int pp_disassemble(struct pp_disassembly *binaries, size_t count,
		   const op_list *objdump_arguments, struct op_error *err)
{
	OP_AUTO_FREE struct task *tasks = calloc(count + 1, sizeof(*tasks));
	OP_AUTO_FREE struct pp_job *jobs = calloc(count + 1, sizeof(*jobs));
	if (!tasks || !jobs)
		return op_out_of_memory(err);
	for (size_t i = 0; i < count; i++) {
		tasks[i] = (struct task){ &binaries[i], objdump_arguments };
		jobs[i] = (struct pp_job){ .run = run, .input = &tasks[i] };
		OP_EACH(range, &binaries[i].ranges)
			jobs[i].cost += range->size;
	}
	int result = pp_run_jobs(jobs, count, PP_STALL_SECONDS, err);
	for (size_t i = 0; i < count; i++) {
		binaries[i].reply = jobs[i].reply;
		if (result == 0 && !take_reply(&binaries[i], jobs[i].failed))
			result = op_out_of_memory(err);
	}
	return result;
}

void pp_disassembly_free(struct pp_disassembly *binary)
{
	op_array_free(&binary->ranges);
	op_array_free(&binary->anchors);
	op_array_free(&binary->instructions);
	op_buffer_free(&binary->reply);
}
