/** Spends a second in hot(). */
public class Busy {
	static long hot(long seed) {
		for (int i = 0; i < 100000; i++)
			seed = seed * 6364136223846793005L + (seed >>> 33);
		return seed;
	}

	public static void main(String[] arguments) {
		long seed = 1;
		for (int i = 0; i < 5000; i++)
			seed = hot(seed);
		System.out.println(seed);
	}
}
