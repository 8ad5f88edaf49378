/*
 * Memory is divided into cells at several levels of size. A load goes in at the
 * first level whose cells are as large as it is, so it touches one or two, and
 * each cell chains its loads from the newest back.
 */
#include "daemon/jit/loads.h"

#define SMALLEST_CELL_BITS 8
#define BITS_PER_LEVEL 4
/* A search that takes more steps in one cell gives up. */
#define MAX_STEPS 4096
/* A load that more than so many have replaced is kept. */
#define MAX_PIECES 16

struct cell {
	uint64_t key;
	uint32_t newest; /* like `older`: an index plus one, or 0 */
};

struct search {
	uint64_t address, from, to;
	struct opd_load *before, *during, *after;
	bool doubt_during, doubt_after;
};

void opd_loads_init(struct opd_loads *loads)
{
	*loads = (struct opd_loads){ .cells = OP_TABLE(struct cell, uint64_t) };
}

void opd_loads_release(struct opd_loads *loads)
{
	op_array_free(&loads->all);
	op_table_free(&loads->cells);
	opd_loads_init(loads);
}

static unsigned cell_bits(unsigned level)
{
	return SMALLEST_CELL_BITS + level * BITS_PER_LEVEL;
}

static uint64_t cell_key(unsigned level, uint64_t address)
{
	return address >> cell_bits(level) << SMALLEST_CELL_BITS | level;
}

bool opd_loads_add(struct opd_loads *loads, struct opd_load load)
{
	uint64_t last = load.start + load.size - 1;
	if (!load.size || load.size > OPD_MAX_LOAD_SIZE || last < load.start)
		return true;
	unsigned level = 0;
	while (load.size > UINT64_C(1) << cell_bits(level))
		level++;
	const uint64_t keys[] = { cell_key(level, load.start),
				  cell_key(level, last) };
	uint32_t first = op_table_intern(&loads->cells, &keys[0]);
	uint32_t second = op_table_intern(&loads->cells, &keys[1]);
	size_t count = loads->all.count;
	if (first == OP_NONE || second == OP_NONE ||
	    !OP_RESERVE(&loads->all, count + 1))
		return false;
	struct cell *cells[] = { op_table_at(&loads->cells, first),
				 op_table_at(&loads->cells, second) };
	load.older[0] = cells[0]->newest;
	load.older[1] = cells[1]->newest;
	/* Searches rely on the order. */
	if (count)
		load.latest =
			OP_MAX(load.latest, loads->all.items[count - 1].latest);
	loads->all.items[loads->all.count++] = load;
	cells[0]->newest = cells[1]->newest = loads->all.count;
	loads->levels |= 1U << level;
	return true;
}

static bool differ(const struct opd_load *a, const struct opd_load *b)
{
	return a && b && a->name_hash != b->name_hash;
}

/* Returns whether older loads can still matter. */
static bool consider(struct search *search, struct opd_load *load)
{
	if (load->latest <= search->from) {
		if (!search->before || load > search->before)
			search->before = load;
		return false;
	}
	bool during = load->earliest <= search->to;
	struct opd_load **found = during ? &search->during : &search->after;
	*(during ? &search->doubt_during : &search->doubt_after) |=
		differ(*found, load);
	*found = load;
	return true;
}

static bool search_level(const struct opd_loads *loads, unsigned level,
			 struct search *search)
{
	uint64_t key = cell_key(level, search->address);
	const struct cell *cell = op_table_find(&loads->cells, &key);
	uint32_t next = cell ? cell->newest : 0;
	for (unsigned steps = 0; next; steps++) {
		struct opd_load *load = &loads->all.items[next - 1];
		if (steps == MAX_STEPS)
			return false;
		if (search->address - load->start < load->size &&
		    !consider(search, load))
			break;
		next = load->older[cell_key(level, load->start) != key];
	}
	return true;
}

struct opd_load *opd_loads_find(const struct opd_loads *loads, uint64_t address,
				uint64_t from, uint64_t to)
{
	struct search search = { .address = address, .from = from, .to = to };
	for (unsigned level = 0; loads->levels >> level; level++)
		if (loads->levels >> level & 1 &&
		    !search_level(loads, level, &search))
			return NULL;
	if (search.doubt_during || differ(search.before, search.during))
		return NULL;
	if (search.before || search.during)
		return search.before ? search.before : search.during;
	return search.doubt_after ? NULL : search.after;
}

static bool is_replaced(const struct opd_loads *loads,
			const struct opd_load *load, uint64_t time)
{
	uint64_t covered = 0;
	for (int pieces = 0; pieces < MAX_PIECES && covered < load->size;
	     pieces++) {
		const struct opd_load *holder = opd_loads_find(
			loads, load->start + covered, time, time);
		if (!holder || holder <= load || holder->latest > time)
			return false;
		covered = holder->start + holder->size - load->start;
	}
	return covered >= load->size;
}

void opd_loads_prune(struct opd_loads *loads, uint64_t time)
{
	struct opd_loads kept;
	opd_loads_init(&kept);
	OP_EACH(load, &loads->all) {
		if (!is_replaced(loads, load, time) &&
		    !opd_loads_add(&kept, *load)) {
			opd_loads_release(&kept);
			return;
		}
	}
	opd_loads_release(loads);
	*loads = kept;
}
