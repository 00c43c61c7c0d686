import java.nio.charset.StandardCharsets;
import java.util.List;

/** Spins below each kind of call that its arguments name, for as long as the first says. */
public class Kinds {
	static int milliseconds;

	static class Initialized {
		static {
			Witness.spin(milliseconds);
		}
	}

	/** Copies of this have other numbers, and so differ in nothing but their names. */
	public static class Made0000 {
		public static void run(int time) {
			for (int i = 0; i < 20000; i++)
				work(0);
			work(time);
		}

		static void work(int time) {
			if (time > 0)
				Witness.spin(time);
		}
	}

	static class Loader extends ClassLoader {
		Class<?> copy(int number) throws Exception {
			byte[] model = Kinds.class.getResourceAsStream("Kinds$Made0000.class").readAllBytes();
			byte[] bytes = new String(model, StandardCharsets.ISO_8859_1)
					       .replace("Made0000", "Made" + (1000 + number))
					       .getBytes(StandardCharsets.ISO_8859_1);

			return defineClass(null, bytes, 0, bytes.length);
		}
	}

	static void größe_𝒳() {
		Witness.spin(milliseconds);
	}

	static int descend(int depth, long a, long b, long c, long d, long e, long f, long g) {
		if (depth > 0)
			return descend(depth - 1, b, c, d, e, f, g, a) + 1;
		if (a < 0)
			Witness.spin(milliseconds);
		return 0;
	}

	/** Its callers are compiled while it does nothing, and have it inlined. */
	static class Quiet {
		void act(boolean isLast) {
		}
	}

	static Quiet actor = new Quiet();

	/** Loading this makes that code wrong, while it is on the stack. */
	static class Loud extends Quiet {
		void act(boolean isLast) {
			Witness.spin(milliseconds);
		}
	}

	static void surprise() throws Exception {
		actor = (Quiet)Class.forName("Kinds$Loud").getDeclaredConstructor().newInstance();
		Witness.spin(milliseconds);
	}

	static void deoptimized(boolean isLast) throws Exception {
		if (isLast)
			surprise();
		actor.act(isLast);
	}

	public static void reflected() {
		Witness.spin(milliseconds);
	}

	static void calls() throws Exception {
		größe_𝒳();
		List.of(1).forEach(item -> Witness.spin(milliseconds));
		for (int i = 0; i < 2000; i++)
			descend(20, 1, 1, 1, 1, 1, 1, 1);
		descend(100, -1, -1, -1, -1, -1, -1, -1);
		for (int i = 0; i < 50000; i++)
			deoptimized(false);
		deoptimized(true);
		Kinds.class.getMethod("reflected").invoke(null);
		Class.forName("Kinds$Initialized");
		Thread thread = new Thread(Kinds::reflected);
		thread.start();
		thread.join();
	}

	static void unloading() throws Exception {
		for (int i = 0; i < 20; i++) {
			new Loader().copy(i).getMethod("run", int.class).invoke(null, milliseconds / 4);
			System.gc();
		}
	}

	static void virtual() throws Exception {
		Runnable work = Kinds::reflected;

		((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work)).join();
	}

	public static void main(String[] arguments) throws Exception {
		milliseconds = Integer.parseInt(arguments[0]);
		for (int i = 1; i < arguments.length; i++) {
			if (arguments[i].equals("calls"))
				calls();
			else if (arguments[i].equals("unloading"))
				unloading();
			else if (arguments[i].equals("virtual"))
				virtual();
			else if (arguments[i].equals("spin"))
				reflected();
			else
				System.in.read();
		}
	}
}
