// Logs through the library that its argument names: log4j2, logback or jul. Each line of standard input is an
// event: its logger, the depth of its trace and its message, with tabs between. An empty line is echoed.
// The library's config is in the usual system property, and its files go below the working folder.

import java.util.logging.FileHandler;
import java.util.logging.Level;
import java.util.logging.SimpleFormatter;

// java.util.logging has one config for all its FileHandlers, so each logger's is made here.
final Map<String, String> julPatterns = Map.of("index", "server.%g.log", "suffix", "server.log");
final Map<String, FileHandler> julHandlers = new HashMap<>();

void main(String[] args) throws IOException {
    for (String line; (line = IO.readln()) != null; ) {
        if (line.isEmpty()) {
            IO.println();
            continue;
        }
        String[] event = line.split("\t");
        Throwable trace = trace(Integer.parseInt(event[1]));
        switch (args[0]) {
            case "log4j2" -> org.apache.logging.log4j.LogManager.getLogger(event[0]).error(event[2], trace);
            case "logback" -> org.slf4j.LoggerFactory.getLogger(event[0]).error(event[2], trace);
            default -> jul(event[0]).log(Level.SEVERE, event[2], trace);
        }
    }
}

Throwable trace(int depth) {
    if (depth == 0) {
        return null;
    }
    var trace = new IOException("no room");
    trace.setStackTrace(IntStream.rangeClosed(1, depth)
        .mapToObj(line -> new StackTraceElement("shop.Cart", "add", "Cart.java", line))
        .toArray(StackTraceElement[]::new));
    return trace;
}

java.util.logging.Logger jul(String name) throws IOException {
    if (!julHandlers.containsKey(name)) {
        Path folder = Files.createDirectories(Path.of(name));
        var handler = new FileHandler(folder.resolve(julPatterns.get(name)).toString(), 4096, 100, true);
        handler.setFormatter(new SimpleFormatter());
        julHandlers.put(name, handler);
    }
    var logger = java.util.logging.Logger.getAnonymousLogger();
    logger.setUseParentHandlers(false);
    logger.addHandler(julHandlers.get(name));
    return logger;
}
