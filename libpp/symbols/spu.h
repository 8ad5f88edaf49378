/* What sets the Cell's SPU images apart in reports. doc/cell.md has the rules.
 */
#ifndef PP_SPU_H
#define PP_SPU_H

#include "libop/spu.h"
#include "libpp/dataset.h"
#include "libpp/symbols/binary.h"
#include "libpp/symbols/resolve.h"

/**
 * Give each embedded image its `name`. One whose offset nobody could check
 * while recording gets the right offset, or else a `fault`.
 */
OP_MUST_CHECK int pp_settle_spu_images(struct pp_dataset *dataset,
				       const struct pp_search *search,
				       struct op_error *err);

bool pp_has_overlays(const struct op_elf *elf);

/** Whether some overlay is loaded at @address. */
bool pp_is_in_overlay(const struct op_elf *elf, uint64_t address);

#endif
