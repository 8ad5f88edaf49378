@ One function for each form of .ARM.exidx entry. None is meant to run.
	.macro entry name, a, b, c, d
	.type \name, %function
\name:	.fnstart
	\a
	\b
	\c
	\d
	bx lr
	.fnend
	.endm

	.fpu neon
	entry short, ".save {r4-r6, lr}"
	entry scattered, ".save {r4, r7, r11, lr}", ".pad #12"
	entry arguments, ".save {r0-r3}", ".save {r1, r2, r4, lr}"
	entry floats, ".save {r4, lr}", ".vsave {d8-d11}", ".vsave {d16-d20}"
	entry large, ".save {r4, lr}", ".pad #100000"
	entry medium, ".save {r4, lr}", ".pad #400"
	entry thumb_frame, ".save {r4, r7, lr}", ".pad #20", ".setfp r7, sp, #8"
	entry arm_frame, ".save {r11, lr}", ".setfp r11, sp, #4", ".pad #64"
	entry refused, ".cantunwind"
	entry leaf
	entry with_handlers, ".personality __gcc_personality_v0", ".save {r4-r11, lr}", ".pad #4000", ".vsave {d8}"
