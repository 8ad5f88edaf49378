// Spends about half a second in hot(), nearly all of it on lines 3 and 4.
function hot(seed) {
	for (let i = 0; i < 100000; i++)
		seed = Math.imul(seed, 1103515245) + (seed >>> 7) | 0;
	return seed;
}

function outer() {
	let seed = 1;
	for (let i = 0; i < 3000; i++)
		seed = hot(seed);
	return seed;
}

require('fs').appendFileSync('pids', process.pid + '\n');
console.log(outer());
