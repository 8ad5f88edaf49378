/* Never run. `fatal` ends in a call, whose return address is in `after`. */
	.text
	.macro function name
	.globl \name
	.type \name, %function
\name:	.fill 32, 1, 0
	.size \name, 32
	.endm

	function _start
	function fatal
	function after
	function hot
	function cold
