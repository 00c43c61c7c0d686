/** Calls from main to outer to inner, which are kept from being inlined. */
public class Chain {
	static long sink;

	static void inner() {
		for (int i = 1; i < 20000; i++)
			sink = sink * 31 % i + 1;
	}

	static void outer() {
		inner();
		sink++;
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 8000; i++)
			outer();
	}
}
