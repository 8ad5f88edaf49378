/* What to record and how: shared by opcontrol, oprofiled and operf. */
#ifndef OP_SETTINGS_H
#define OP_SETTINGS_H

#include "libop/error.h"
#include "libop/store/records.h"
#include "libop/text.h"

#define OP_MAX_STACK_DEPTH 1024
#define OP_DEFAULT_STACK_SIZE 32768
/* A sample's size is a 16-bit field; the kernel trims the copy to fit. */
#define OP_MAX_STACK_SIZE 65528

enum op_unwind_method {
	OP_UNWIND_CFI, /* a copy of the stack, read by .eh_frame */
	OP_UNWIND_FP,  /* the kernel's walk along frame pointers */
};

/** Owns its strings. A zeroed struct holds the defaults. */
struct op_settings {
	op_list events;	    /* specifications; none for the default event */
	uint32_t frequency; /* Hz, for events without a count; 0: default */
	uint32_t separate;  /* enum op_separate bits */
	uint32_t depth;	    /* frames kept of a stack; 0: no stacks */
	enum op_unwind_method unwind;
	uint32_t stack_size; /* bytes copied per sample; 0: default */
	uint32_t waits; /* 1: follow threads off the CPUs; implies stacks */
	op_list image_filter; /* absolute paths or globs; none: keep all */
	char *vmlinux;	      /* absolute path, or NULL */
	char *oprofilefs;     /* where the old driver is; NULL: if need be,
				 /dev/oprofile */
	/* In samples, as in OProfile; 0 lets the collector choose. */
	uint32_t buffer_size;	   /* all CPUs' rings together */
	uint32_t cpu_buffer_size;  /* one CPU's ring; wins over buffer_size */
	uint32_t buffer_watershed; /* room left in all rings at a wake-up */
	uint32_t flush_interval;   /* seconds; 0: ten */

	/* For the commands; the collector does not read these. */
	char *session_dir; /* absolute path, or NULL for the default */
	/** Where a daemon was still running when session_dir was changed. */
	char *former_session_dir;
	bool verbose;
};

#define OP_AUTO_SETTINGS OP_AUTO(op_settings_free)

/** Release the strings. The settings hold the defaults afterwards. */
void op_settings_free(struct op_settings *settings);

enum op_program {
	OP_OPCONTROL = 1 << 0,
	OP_OPROFILED = 1 << 1,
	OP_OPERF = 1 << 2,
	OP_OCOUNT = 1 << 3,
};

/** How an option is typed, and what --help says of it. */
struct op_option {
	const char *name;
	char letter;	     /* 0 if it has none */
	const char *value;   /* what --help calls it; NULL if it takes none */
	const char *help;    /* NULL leaves the option out of --help */
	const char *implied; /* the value when none is given */
};

/** One way to set one field: by an option, a daemonrc key, or both. */
struct op_setting {
	struct op_option option;
	unsigned programs; /* enum op_program bits: who takes the option */
	const char *key;   /* in daemonrc, or NULL */

	/* Private. */
	const struct op_setting_type *type;
	size_t field;
	uint32_t min, max, bit;
};

/** Every setting. The first is the events, whose key takes a number. */
extern const struct op_setting op_setting_table[];
extern const size_t op_setting_count;

#define OP_EACH_SETTING(setting)                                    \
	for (const struct op_setting *(setting) = op_setting_table; \
	     (setting) < op_setting_table + op_setting_count; (setting)++)

/** A set of fields of struct op_settings. */
typedef uint64_t op_fields;

#define OP_ALL_FIELDS UINT64_MAX
#define OP_FIELD(member) op_field_at(offsetof(struct op_settings, member))
op_fields op_field_at(size_t offset);

/** The field that @setting sets, which other settings may set too. */
op_fields op_setting_field(const struct op_setting *setting);

/**
 * Check @text and store it. Lists grow; an empty @text is the default.
 * A relative path counts from the working directory, unless the text was
 * @saved in a file: then it is refused. The error does not name the option.
 */
OP_MUST_CHECK int op_setting_parse(const struct op_setting *setting,
				   const char *text, bool saved,
				   struct op_settings *settings,
				   struct op_error *err);

/**
 * The text that op_setting_parse() turns back into the value, for a @setting
 * with a key. The caller frees it; NULL when memory runs out.
 */
char *op_setting_format(const struct op_setting *setting,
			const struct op_settings *settings);

/** Make @path the session directory, unless one is set. */
OP_MUST_CHECK int op_settings_default_dir(struct op_settings *settings,
					  const char *path,
					  struct op_error *err);

/** Warn of entries of the image filter that name no file. */
void op_settings_check_images(const struct op_settings *settings,
			      const struct op_log *log);

#endif
