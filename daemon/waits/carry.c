/*
 * Carrying a wait's stack into the next epoch, where no ID of the last means
 * anything. Few waits last that long, so a stack is kept as IDs, and is turned
 * back into addresses only when its wait spans a flush.
 */
#include "daemon/waits/thread.h"

static bool is_stored_as(const struct opd_image_id *stored, uint32_t image,
			 const struct opd_recording *recording)
{
	return stored->epoch_number == recording->epoch_number &&
	       stored->id == image;
}

static const struct opd_kernel_part *
kernel_part_of(const struct opd_counter *counter, uint32_t image)
{
	if (is_stored_as(&counter->kernel.core.stored, image,
			 counter->recording))
		return &counter->kernel.core;
	OP_EACH(module, &counter->kernel.modules)
		if (is_stored_as(&module->stored, image, counter->recording))
			return module;
	return NULL;
}

/* 0, which has no mapping, if the code is gone. */
static uint64_t user_address(struct opd_counter *counter, uint32_t pid,
			     struct op_location location)
{
	const struct opd_process *process =
		opd_processes_get(&counter->processes, pid);
	if (!process)
		return 0;
	/* Generated code has its generation above its address. */
	uint64_t offset = location.offset & OP_ADDRESS_MASK;
	OP_EACH(mapping, &process->mappings)
		if (offset - mapping->offset < mapping->end - mapping->start &&
		    is_stored_as(&mapping->binary->stored, location.image,
				 counter->recording))
			return offset - mapping->offset + mapping->start;
	return 0;
}

static bool add_address(struct opd_counter *counter, struct opd_thread *thread,
			struct op_location location)
{
	struct opd_stop *stop = &thread->stop;
	const struct opd_kernel_part *part =
		kernel_part_of(counter, location.image);
	uint64_t address = part ? part->start + location.offset
				: user_address(counter, thread->pid, location);
	if (!OP_APPEND(&stop->addresses, address))
		return false;
	if (part)
		stop->kernel_frames = stop->addresses.count;
	return true;
}

void opd_stop_pin(struct opd_waits *waits, struct opd_thread *thread)
{
	struct opd_counter *counter = waits->counter;
	struct opd_stop *stop = &thread->stop;
	if (stop->addresses.count ||
	    stop->epoch_number != counter->recording->epoch_number ||
	    stop->key.image == waits->names.no_stack)
		return;
	stop->kernel_frames = 0;
	stop->root = stop->key.caller;
	bool room = add_address(
		counter, thread,
		(struct op_location){ stop->key.offset, stop->key.image, 0 });
	while (room && stop->root >= OP_NODE_FIRST)
		room = add_address(counter, thread,
				   op_writer_climb(counter->recording->writer,
						   &stop->root));
	if (!room)
		stop->root = OP_NODE_TRUNCATED;
}

void opd_stop_renew(struct opd_waits *waits, struct opd_thread *thread)
{
	struct opd_counter *counter = waits->counter;
	struct opd_stop *stop = &thread->stop;
	struct opd_sample sample = opd_thread_sample(waits, thread);
	enum op_account account =
		opd_counter_context(counter, &sample, &stop->who);
	stop->filtered = account == OP_ACCOUNT_FILTERED;
	if (account != OP_ACCOUNT_ATTRIBUTED)
		return;
	struct op_location place = { 0, waits->names.no_stack, 0 };
	uint32_t caller = stop->addresses.count ? stop->root : OP_NODE_ROOT;
	for (size_t i = stop->addresses.count; i--;) {
		sample.address = stop->addresses.items[i];
		sample.in_kernel = i < stop->kernel_frames;
		place = opd_counter_place(counter, &sample);
		if (i)
			caller = op_writer_node(counter->recording->writer,
						caller, place);
	}
	if (caller == OP_NONE || place.image == OP_NONE)
		return;
	stop->key = (struct op_row_key){ .offset = place.offset,
					 .image = place.image,
					 .caller = caller };
	stop->epoch_number = counter->recording->epoch_number;
}
