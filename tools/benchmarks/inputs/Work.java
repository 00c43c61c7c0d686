import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.net.http.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;
import javax.tools.ToolProvider;

/** For each line that it reads: `javac FOLDER` compiles that part of java.base, and `server COUNT`
 * answers so many requests. */
public class Work {
	static void compile(String folder) throws Exception {
		var words = new ArrayList<>(List.of("-nowarn", "-proc:none", "-d", "classes",
						    "--patch-module", "java.base=" + folder));

		Files.walk(Paths.get(folder)).map(Path::toString).filter(name -> name.endsWith(".java"))
			.forEach(words::add);
		if (ToolProvider.getSystemJavaCompiler().run(null, null, new java.io.ByteArrayOutputStream(),
							     words.toArray(String[]::new)) != 0)
			System.exit(1);
	}

	static void serve(int count) throws Exception {
		System.setProperty("sun.net.httpserver.nodelay", "true");
		var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

		server.createContext("/", exchange -> {
			byte[] body = new Random().ints(100).sorted().mapToObj(n -> String.format("{\"n\":%d}", n))
					      .collect(Collectors.joining(",")).getBytes();

			exchange.sendResponseHeaders(200, body.length);
			exchange.getResponseBody().write(body);
			exchange.close();
		});
		server.start();
		var client = HttpClient.newHttpClient();
		var address = URI.create("http://127.0.0.1:" + server.getAddress().getPort());

		for (int i = 0; i < count; i++)
			client.send(HttpRequest.newBuilder(address).build(), HttpResponse.BodyHandlers.ofString());
		server.stop(0);
	}

	public static void main(String[] arguments) throws Exception {
		System.out.println("ready");
		for (var lines = new Scanner(System.in); lines.hasNextLine(); System.out.println("done")) {
			String[] words = lines.nextLine().split(" ");

			if (words[0].equals("javac"))
				compile(words[1]);
			else
				serve(Integer.parseInt(words[1]));
		}
		System.exit(0);
	}
}
