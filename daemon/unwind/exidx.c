/*
 * The tables of the Exception Handling ABI for the Arm Architecture. An entry
 * says how to pop a function's whole frame, so it is right only where that
 * frame is whole, as it is in every call.
 */
#include "daemon/unwind/arm.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define IS_COMPACT 0x80000000
#define FINISH 0xb0
#define MAX_FRAME_SIZE (1 << 28)

/* The first word has at most three bytes, and counts up to 255 words more. */
struct program {
	uint8_t bytes[4 + 4 * UINT8_MAX];
	size_t size;
};

/* Slots and the virtual stack pointer count from the register `base`. */
struct machine {
	uint8_t base;
	int64_t sp;
	uint16_t popped;
	int32_t slots[16];
};

static bool read_word(const struct op_elf *elf, uint32_t address,
		      uint32_t *word)
{
	uint8_t bytes[4] = { 0 };
	uint64_t offset;
	bool found = op_elf_offset_of(elf, address, &offset) &&
		     op_extent_read(&elf->extent, offset, bytes, sizeof(bytes));
	struct op_cursor in =
		op_cursor_over(bytes, sizeof(bytes), elf->big_endian);
	*word = op_read_u32(&in);
	return found;
}

/* What the 31-bit relative pointer @word at @address points to. */
static uint32_t target_of(uint32_t word, uint32_t address)
{
	return address + (uint32_t)opd_signed_field(word, 0, 31);
}

/* The address of the last entry that starts at or before @address. */
static bool find_entry(const struct op_elf *elf, uint64_t address,
		       uint32_t *entry)
{
	const struct op_elf_segment *table = op_elf_segment(elf, PT_ARM_EXIDX);
	if (!table)
		return false;
	uint32_t low = 0, word;
	for (uint32_t high = table->file_size / ENTRY_SIZE; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		*entry = table->address + middle * ENTRY_SIZE;
		if (!read_word(elf, *entry, &word))
			return false;
		if ((target_of(word, *entry) & ~1U) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	*entry = table->address + (low - 1) * ENTRY_SIZE;
	return low != 0;
}

static void add_bytes(struct program *program, uint32_t word, unsigned count)
{
	while (count--)
		program->bytes[program->size++] = word >> 8 * count;
}

static bool read_program(const struct op_elf *elf, uint32_t entry,
			 struct program *program)
{
	uint32_t address = entry + 4, word;
	if (!read_word(elf, address, &word) || word == CANNOT_UNWIND)
		return false;
	if (!(word & IS_COMPACT)) {
		address = target_of(word, address);
		if (!read_word(elf, address, &word))
			return false;
	}
	unsigned model = word >> 24, more = 0;
	if (model == 0x80) {
		add_bytes(program, word, 3);
	} else if (model == 0x81 || model == 0x82) {
		more = opd_field(word, 16, 8);
		add_bytes(program, word, 2);
	} else {
		/* After a language's own routine, GCC and LLVM put a count. */
		address += 4;
		if (word & IS_COMPACT || !read_word(elf, address, &word))
			return false;
		more = word >> 24;
		add_bytes(program, word, 3);
	}
	for (; more; more--) {
		address += 4;
		if (!read_word(elf, address, &word))
			return false;
		add_bytes(program, word, 4);
	}
	return true;
}

/* A frame that restores the stack pointer from memory is a signal's. */
static bool pop(struct machine *machine, unsigned list)
{
	machine->popped |= list;
	for (unsigned left = list; left; left &= left - 1) {
		machine->slots[__builtin_ctz(left)] = (int32_t)machine->sp;
		machine->sp += 4;
	}
	return list && !(list & OPD_BIT(ARM_SP));
}

static bool set_base(struct machine *machine, unsigned number)
{
	bool first = !machine->popped;
	*machine = (struct machine){ .base = number };
	return first && number != ARM_SP && number != ARM_PC;
}

/* The bytes that @code pops without restoring a core register; else -1. */
static int64_t skipped_by(uint8_t code, struct op_cursor *in)
{
	int64_t listed = 8 * (code & 7) + 8;
	switch (code) {
	case 0xb2:
		return 0x204 + 4 * (int64_t)(op_read_uleb(in) & UINT32_MAX);
	case 0xb3: /* as FSTMX stores them, with a word of padding */
		return 8 * (op_read_u8(in) & 15) + 12;
	case 0xb8 ... 0xbf:
		return listed + 4;
	case 0xc0 ... 0xc5:
	case 0xd0 ... 0xd7:
		return listed;
	case 0xc6:
	case 0xc8:
	case 0xc9:
		return 8 * (op_read_u8(in) & 15) + 8;
	case 0xc7:
		return 4 * __builtin_popcount(op_read_u8(in));
	default:
		return -1;
	}
}

static bool execute(struct machine *machine, uint8_t code, struct op_cursor *in)
{
	int64_t step = 4 * (code & 0x3f) + 4;
	if (code < 0x80) {
		machine->sp += code < 0x40 ? step : -step;
		return true;
	}
	if (code < 0x90)
		return pop(machine, ((code & 15) << 8 | op_read_u8(in))
					    << ARM_R4);
	if (code < 0xa0)
		return set_base(machine, code & 15);
	if (code < 0xb0)
		return pop(machine, ((2U << (code & 7)) - 1) << ARM_R4 |
					    opd_field(code, 3, 1) << ARM_LR);
	if (code == 0xb1) {
		uint8_t list = op_read_u8(in);
		return list < 16 && pop(machine, list);
	}
	step = skipped_by(code, in);
	machine->sp += step;
	return step >= 0;
}

static bool run(const struct program *program, struct machine *machine)
{
	struct op_cursor in =
		op_cursor_over(program->bytes, program->size, false);
	for (uint8_t code;
	     op_cursor_left(&in) && (code = op_read_u8(&in)) != FINISH;)
		if (!execute(machine, code, &in) ||
		    machine->sp > MAX_FRAME_SIZE)
			return false;
	return !in.failed;
}

bool opd_exidx_row(const struct op_elf *elf, uint64_t offset,
		   struct opd_row *row)
{
	uint64_t address;
	uint32_t entry;
	struct program program = { .size = 0 };
	struct machine machine = { .base = ARM_SP };
	if (!op_elf_address_of(elf, offset, &address) ||
	    !find_entry(elf, address, &entry) ||
	    !read_program(elf, entry, &program) || !run(&program, &machine))
		return false;
	*row = (struct opd_row){ .cfa = { .kind = OPD_IS_REGISTER,
					  .column = machine.base,
					  .offset = (int32_t)machine.sp } };
	for (unsigned left = machine.popped; left; left &= left - 1) {
		unsigned number = __builtin_ctz(left);
		row->columns[OP_MIN(number, ARM_LR)] = (struct opd_source){
			.kind = OPD_AT_OFFSET,
			.offset = (int32_t)(machine.slots[number] - machine.sp)
		};
	}
	/* A call overwrites the link register, so it has to have been saved. */
	return row->columns[ARM_LR].kind == OPD_AT_OFFSET;
}
