/** Spins in compiled code; with an argument, says when it has warmed up, and never ends. */
public class Spin {
	static long sink;

	static void hotMethod() {
		for (int i = 1; i < 100000; i++)
			sink = sink * 31 % i + 1;
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 1000 || arguments.length > 0; i++) {
			hotMethod();
			if (i == 1000)
				System.err.println("warm");
		}
	}
}
