import java.security.MessageDigest;

/** Its time goes to a method that is inlined into one that does no work, and to a stub of the JVM. */
public class Optimized {
	static long sink;

	static long mix(long value) {
		for (int i = 0; i < 8000; i++)
			value = (value * 31 + i) ^ (value >>> 7);
		return value;
	}

	static void idle() {
		sink += mix(sink);
	}

	public static void main(String[] arguments) throws Exception {
		MessageDigest digest = MessageDigest.getInstance("SHA-512");
		byte[] bytes = new byte[4096];

		for (int i = 0; i < 30000; i++) {
			idle();
			digest.update(bytes);
		}
		Thread.sleep(50);
	}
}
