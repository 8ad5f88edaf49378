#include "daemon/oprofilefs/program.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <inttypes.h>
#include <stdio.h>

/* Over half a second of sixteen SPUs at their highest rate. */
#define DEFAULT_BUFFER_WORDS (1U << 19)
#define MIN_BUFFER_WORDS 1024
#define DEFAULT_CPU_BUFFER_SIZE 32768
#define CELL_HZ UINT64_C(3200000000)
/* The SPUs' timer has 24 bits, and takes all smaller counts for this one. */
#define SPU_TIMER_MIN (UINT64_C(1) << 16)
#define SPU_TIMER_MAX ((UINT64_C(1) << 24) - 2)

/* The first line of the driver's file @name, held in @storage; else NULL. */
static const char *read_text(const struct opd_program *program,
			     const char *name, struct op_buffer *storage,
			     struct op_error *err)
{
	if (op_file_read(program->dir, name, 4096, storage, err) == 0)
		return op_trim((char *)storage->bytes);
	op_error_prefix(err, "%s is not OProfile's driver", program->path);
	return NULL;
}

/* 0 if there is no such file. */
static uint64_t read_number(const struct opd_program *program, const char *name)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	struct op_error ignored;
	const char *text = read_text(program, name, &storage, &ignored);
	uint64_t value;
	return text && op_parse_number(text, UINT64_MAX, &value) ? value : 0;
}

static uint32_t count_counters(const struct opd_program *program)
{
	for (uint32_t count = 0;; count++) {
		char name[16];
		snprintf(name, sizeof(name), "%" PRIu32, count);
		if (faccessat(program->dir, name, F_OK, 0) < 0)
			return count;
	}
}

static int settle_spu_event(struct opd_program *program,
			    struct op_event_spec *spec, struct op_error *err)
{
	program->spu_events = true;
	if (program->event_count > 1)
		return op_reject(err, "%s must be the only event", spec->name);
	if (spec->number != OP_SPU_CYCLES)
		return read_number(program, "cell_support") & 1
			       ? 0
			       : op_reject(err,
					   "this kernel samples SPUs by "
					   "SPU_CYCLES alone; %s needs Linux "
					   "2.6.29",
					   spec->name);
	if (spec->count > SPU_TIMER_MAX)
		return op_reject(err,
				 "the count of SPU_CYCLES is at most %" PRIu64,
				 SPU_TIMER_MAX);
	return 0;
}

static int settle_cell_event(struct opd_program *program, const char *text,
			     const struct op_settings *settings,
			     struct op_event_spec *spec, struct op_error *err)
{
	const struct op_event_syntax syntax = { .cpu_type = OP_CELL_CPU_TYPE };
	if (op_event_parse(text, &syntax, spec, err) < 0)
		return -1;
	if (op_event_is_cycles(spec)) {
		OP_AUTO_FREE char *own =
			op_format("CYCLES%s", text + strcspn(text, ":"));
		if (!own)
			return op_out_of_memory(err);
		if (op_event_parse(own, &syntax, spec, err) < 0)
			return -1;
	} else if (!op_event_is_spu(spec) &&
		   strcmp(spec->name, "CYCLES") != 0) {
		op_error_set(err, 0, "OProfile's driver cannot count %s",
			     spec->name);
		return op_advise(err, "On a Cell it counts CYCLES, SPU_CYCLES "
				      "and SPU_EVENT_4100 to SPU_EVENT_4399.");
	}
	/* The driver cannot vary the count to hold a frequency. */
	if (!spec->count && op_event_is_spu(spec) &&
	    spec->number != OP_SPU_CYCLES)
		return op_reject(err, "%s needs a count, as in %s:100000",
				 spec->name, spec->name);
	uint64_t hz = settings->frequency ? settings->frequency
					  : OP_DEFAULT_FREQUENCY;
	if (!spec->count)
		spec->count = OP_MIN(OP_MAX(CELL_HZ / hz, spec->min_count),
				     SPU_TIMER_MAX);
	if (spec->count > UINT32_MAX)
		return op_reject(err, "the count of %s is at most %" PRIu32,
				 spec->name, UINT32_MAX);
	return op_event_is_spu(spec) ? settle_spu_event(program, spec, err) : 0;
}

static struct op_event event_of(const struct op_event_spec *spec)
{
	bool on_spu = op_event_is_spu(spec);
	bool timed = on_spu && spec->number == OP_SPU_CYCLES;
	return (struct op_event){
		.name = spec->name,
		.description = spec->description,
		.count = timed ? OP_MAX(spec->count, SPU_TIMER_MIN)
			       : spec->count,
		.unit_mask = spec->unit_mask,
		.flags = spec->kernel * OP_EVENT_KERNEL |
			 spec->user * OP_EVENT_USER,
	};
}

static int settle_cell(struct opd_program *program,
		       const struct op_settings *settings, struct op_error *err)
{
	const op_list *texts = &settings->events;
	program->event_count = (uint32_t)OP_MAX(texts->count, 1);
	if (program->event_count > program->counters)
		return op_reject(
			err,
			"%s has %" PRIu32 " counters, for %" PRIu32 " events",
			program->path, program->counters, program->event_count);
	for (uint32_t i = 0; i < program->event_count; i++) {
		if (settle_cell_event(
			    program, texts->count ? texts->items[i] : "default",
			    settings, &program->specs[i], err) < 0)
			return -1;
		program->events[i] = event_of(&program->specs[i]);
	}
	return 0;
}

/* With no counters that it knows, the driver samples at the kernel's tick. */
static int settle_timer(struct opd_program *program,
			const struct op_settings *settings,
			const struct op_log *log, struct op_error *err)
{
	OP_EACH(text, &settings->events) {
		struct op_event_spec *spec = program->specs;
		if (op_event_parse(*text, NULL, spec, err) < 0)
			return -1;
		if (!op_event_is_timer(spec) && !op_event_is_cycles(spec))
			return op_reject(
				err,
				"%s has a timer alone, and cannot count %s",
				program->path, spec->name);
	}
	if (settings->frequency || program->specs->count)
		op_warn(log,
			"%s samples at the kernel's tick, whatever rate is set",
			program->path);
	program->timer = true;
	program->event_count = 1;
	program->events[0] = (struct op_event){
		.name = OP_OPROFILE_TIMER,
		.description = "Timer interrupts",
		.flags = OP_EVENT_KERNEL | OP_EVENT_USER,
	};
	return 0;
}

int opd_program_settle(struct opd_program *program,
		       const struct op_settings *settings,
		       const struct op_log *log, struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	const char *type = read_text(program, "cpu_type", &storage, err);
	if (!type)
		return -1;
	uint64_t word_size = read_number(program, "pointer_size");
	if (word_size != 4 && word_size != 8)
		return op_reject(err, "%s/pointer_size is not 4 or 8",
				 program->path);
	program->word_size = (uint32_t)word_size;
	program->buffer_words =
		settings->buffer_size
			? OP_MAX(settings->buffer_size, MIN_BUFFER_WORDS)
			: DEFAULT_BUFFER_WORDS;
	program->counters = count_counters(program);
	if (strcmp(type, "timer") == 0)
		return settle_timer(program, settings, log, err);
	if (strcmp(type, OP_CELL_CPU_TYPE) == 0)
		return settle_cell(program, settings, err);
	op_error_set(err, 0, "cannot program the counters of \"%s\" through %s",
		     type, program->path);
	return op_advise(err, "Run `opcontrol --deinit` and `modprobe oprofile "
			      "timer=1` to sample by a timer.");
}

int opd_program_set(const struct opd_program *program, const char *name,
		    uint64_t value, struct op_error *err)
{
	char text[24];
	int length = snprintf(text, sizeof(text), "%" PRIu64 "\n", value);
	/* The driver takes a number at offset 0 alone, so open it anew. */
	OP_AUTO_CLOSE int fd =
		openat(program->dir, name, O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd >= 0 && op_write_all(fd, text, (size_t)length, -1) == 0)
		return 0;
	op_error_set(err, errno, "cannot write %" PRIu64 " to %s/%s", value,
		     program->path, name);
	if (err->code == EACCES || err->code == EPERM)
		op_error_append(err, "The driver needs root.");
	return -1;
}

static int write_counter(const struct opd_program *program, uint32_t index,
			 struct op_error *err)
{
	static const struct op_event_spec off;
	bool used = !program->timer && index < program->event_count;
	const struct op_event_spec *spec = used ? &program->specs[index] : &off;
	const struct {
		const char *name;
		uint64_t value;
	} files[] = {
		{ "event", spec->number },	  { "count", spec->count },
		{ "unit_mask", spec->unit_mask }, { "kernel", spec->kernel },
		{ "user", spec->user },		  { "enabled", used },
	};
	for (size_t i = 0; i < OP_COUNT_OF(files); i++) {
		char name[32];
		snprintf(name, sizeof(name), "%" PRIu32 "/%s", index,
			 files[i].name);
		if (opd_program_set(program, name, files[i].value, err) < 0)
			return -1;
	}
	return 0;
}

int opd_program_write(const struct opd_program *program,
		      const struct op_settings *settings, struct op_error *err)
{
	uint32_t per_cpu = settings->cpu_buffer_size ? settings->cpu_buffer_size
						     : DEFAULT_CPU_BUFFER_SIZE;
	uint32_t depth = program->spu_events ? 0 : settings->depth;
	if (read_number(program, "enable"))
		return op_reject(err,
				 "another profiler is using %s; end it first",
				 program->path);
	/* We never wait for the watershed, but it must be below the size. */
	if (opd_program_set(program, "buffer_size", program->buffer_words,
			    err) < 0 ||
	    opd_program_set(program, "buffer_watershed",
			    program->buffer_words / 4, err) < 0 ||
	    opd_program_set(program, "cpu_buffer_size", per_cpu, err) < 0)
		return -1;
	/* A driver that cannot walk stacks refuses even a depth of 0. */
	if (depth != read_number(program, "backtrace_depth") &&
	    opd_program_set(program, "backtrace_depth", depth, err) < 0)
		return -1;
	for (uint32_t i = 0; i < program->counters; i++)
		if (write_counter(program, i, err) < 0)
			return -1;
	return 0;
}
