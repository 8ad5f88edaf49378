/* Picks the architectures that this host's processes can have. */
#include "daemon/unwind/footprint.h"
#include "daemon/unwind/walk.h"
#include "libop/table.h"

#if defined(__x86_64__) || defined(__i386__)
#define WIDE (&opd_x86_64)
#define NARROW (&opd_i386)
#elif defined(__aarch64__)
#define WIDE (&opd_aarch64)
#define NARROW (&opd_arm)
#elif defined(__arm__)
#define WIDE NULL
#define NARROW (&opd_arm)
#else
#define WIDE NULL
#define NARROW NULL
#endif

/* Well past the largest stack copy. */
#define FARTHEST_FRAME (UINT64_C(1) << 20)

static const struct opd_architecture *architecture_of(bool wide)
{
	static const struct opd_architecture *const both[] = { NARROW, WIDE };
	return both[wide];
}

uint64_t opd_unwind_register_mask(void)
{
	/* A 32-bit build may have a 32-bit kernel, which has no others. */
	const struct opd_architecture *arch =
		architecture_of(sizeof(void *) == 8);
	return arch ? opd_walk_register_mask(arch) : 0;
}

/* With no registers, nothing shows whether the kernel's walk reached the end.
 */
static enum op_account take_chain(struct op_cursor chain,
				  const struct opd_address_space *space,
				  struct opd_frames *frames)
{
	struct opd_code code;
	for (bool in_call = false; op_cursor_left(&chain); in_call = true) {
		if (!space->locate(space->context,
				   op_read_u64(&chain) - in_call, &code))
			break;
		if (frames->count >= frames->limit)
			return OP_ACCOUNT_STACK_TOO_DEEP;
		frames->items[frames->count++] = code.location;
	}
	return OP_ACCOUNT_STACK_NO_RULE;
}

enum op_account opd_unwind(const struct opd_user_state *state,
			   const struct opd_address_space *space,
			   struct opd_frames *frames)
{
	const struct opd_architecture *arch = architecture_of(state->wide);
	if (!arch || !state->registers.size)
		return take_chain(state->chain, space, frames);
	return opd_walk(arch, opd_unwind_register_mask(), state, space, frames);
}

/*
 * Where @column is among the registers of a sample. The mask has no gap below
 * any that is looked up here.
 */
static size_t slot_of(const struct opd_architecture *arch, unsigned column)
{
	return arch->registers[column].perf_number;
}

/* 0 if the sample lacks it. */
static inline uint64_t register_of(const struct opd_user_state *state,
				   const struct opd_architecture *arch,
				   unsigned column)
{
	struct op_cursor in = state->registers;
	op_cursor_seek(&in, slot_of(arch, column) * sizeof(uint64_t));
	return op_read_u64(&in) & (state->wide ? UINT64_MAX : UINT32_MAX);
}

bool opd_unwind_arguments(const struct opd_user_state *state,
			  uint64_t arguments[static OPD_CALL_ARGUMENTS])
{
	const struct opd_architecture *arch = architecture_of(state->wide);
	for (size_t i = 0; arch && i < OPD_CALL_ARGUMENTS; i++)
		arguments[i] = register_of(state, arch, arch->arguments[i]);
	return arch && state->registers.size;
}

void opd_unwind_put_registers(
	struct op_buffer *out,
	const uint64_t arguments[static OPD_CALL_ARGUMENTS], uint64_t sp,
	uint64_t pc)
{
	const struct opd_architecture *arch =
		architecture_of(sizeof(void *) == 8);
	if (!arch)
		return;
	uint64_t values[OPD_MAX_COLUMNS] = { 0 };
	for (size_t i = 0; i < OPD_CALL_ARGUMENTS; i++)
		values[slot_of(arch, arch->arguments[i])] = arguments[i];
	values[slot_of(arch, arch->sp)] = sp;
	values[slot_of(arch, arch->pc)] = pc;
	/* As in a system call; 0 would be the result of clone in a new thread.
	 */
	uint64_t *result = &values[slot_of(arch, arch->result)];
	*result = *result ? *result : UINT64_MAX;
	op_put_bytes(out, values, arch->column_count * sizeof(*values));
}

uint64_t opd_footprint_key(const struct opd_user_state *state)
{
	const struct opd_architecture *arch = architecture_of(state->wide);
	uint64_t key = op_hash(state->chain.bytes, state->chain.size);
	if (!arch)
		return key;
	key = op_hash_mix(key, state->stack.size);
	key = op_hash_mix(key, register_of(state, arch, arch->pc));
	key = op_hash_mix(key, register_of(state, arch, arch->sp));
	return op_hash_mix(key, register_of(state, arch, arch->link));
}

/* Code without frame pointers keeps anything there, which no walk follows. */
static bool same_frame_pointer(uint64_t a, uint64_t b, uint64_t sp)
{
	return a == b || (a - sp > FARTHEST_FRAME && b - sp > FARTHEST_FRAME);
}

bool opd_footprint_fits(const struct opd_footprint *footprint,
			const struct opd_user_state *state)
{
	const struct opd_architecture *arch = architecture_of(state->wide);
	if (!arch || !footprint->complete ||
	    !same_frame_pointer(register_of(state, arch, arch->fp),
				footprint->fp, footprint->sp))
		return false;
	for (unsigned i = 0; i < footprint->count; i++) {
		struct op_cursor in = state->stack;
		op_cursor_seek(&in, footprint->offsets[i]);
		uint64_t word = op_read_word(&in, state->wide);
		if (word != footprint->words[i] &&
		    !(footprint->are_frame_pointers >> i & 1 &&
		      same_frame_pointer(word, footprint->words[i],
					 footprint->sp)))
			return false;
	}
	return true;
}
