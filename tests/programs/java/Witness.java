import java.lang.StackWalker.Option;
import java.lang.StackWalker.StackFrame;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.StringJoiner;

/** Spins, and says when and on which stack, as tests/support/languages.py describes. */
public class Witness {
	interface Step {
		long second(long value);
	}

	static class Adding implements Step {
		public long second(long value) {
			return third(value) + 1;
		}
	}

	static class Negating implements Step {
		public long second(long value) {
			return -third(value);
		}
	}

	static class Locking implements Step {
		public synchronized long second(long value) {
			return third(value);
		}
	}

	static final Step[] steps = { new Adding(), new Negating(), new Adding(), new Locking() };
	static long sink;

	static long third(long value) {
		return value * 31 % 1000003;
	}

	static long first(int index) {
		return steps[index & 3].second(sink + index);
	}

	static void describe(StackFrame frame, StringJoiner stack) {
		String owner = frame.getClassName().replaceAll("(?<=\\$\\$Lambda).*|/.*", "");
		String folder = owner.substring(0, owner.lastIndexOf('.') + 1).replace('.', '/');
		String file = frame.getFileName() == null ? null : '"' + folder + frame.getFileName() + '"';
		int line = Math.max(frame.getLineNumber(), 0);
		boolean isLeaf = stack.length() == 2;

		stack.add("[\"" + owner + "." + frame.getMethodName() + "\"," + file + "," +
			  (isLeaf ? line - 10 : line) + "," + line + "]");
	}

	static void print(long start, long end, StringJoiner stack) {
		try {
			var thread = Files.readSymbolicLink(Paths.get("/proc/thread-self"));

			System.out.println("{\"pid\":" + thread.getName(0) + ",\"tid\":" + thread.getName(2) +
					   ",\"start\":" + start + ",\"end\":" + end + ",\"stack\":" + stack + "}");
		} catch (java.io.IOException error) {
			throw new RuntimeException(error);
		}
	}

	/** Its calls are tiny, so many samples fall in prologues, epilogues and stubs. */
	public static void spin(int milliseconds) {
		long start = System.nanoTime(), end;

		do {
			for (int i = 0; i < 2000; i++)
				sink = first(i);
			end = System.nanoTime();
		} while (end - start < milliseconds * 1000000L);
		StringJoiner stack = new StringJoiner(",", "[", "]");
		StackWalker.getInstance(Option.SHOW_HIDDEN_FRAMES).forEach(frame -> describe(frame, stack));
		print(start, end, stack);
	}
}
